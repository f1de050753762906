# What `cmake --install` adds to the targets' own files: the package for find_package, and the manual.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weir)
install(TARGETS weir_weir EXPORT weir COMPONENT library)
install(EXPORT weir NAMESPACE weir:: FILE weirTargets.cmake DESTINATION ${package_dir} COMPONENT library)
write_basic_package_version_file(weirConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/weirConfig.cmake cmake/Dependencies.cmake ${PROJECT_BINARY_DIR}/weirConfigVersion.cmake
        DESTINATION ${package_dir} COMPONENT library)

# The manual keeps the repository's layout, with the samples and alerts that it links to.
install(FILES LICENSE TYPE DOC COMPONENT command)
install(DIRECTORY docs samples TYPE DOC COMPONENT command PATTERN build EXCLUDE REGEX "/docs/[^/]*\\.md$" EXCLUDE)
install(FILES monitoring/alerts.yml DESTINATION ${CMAKE_INSTALL_DOCDIR}/monitoring COMPONENT command)

# Weir's own source is not installed, so a link into it becomes plain text.
set(source_folders "core|io|formats|state|operators|connectors|actors|cluster|libruntime|testing|query|python|cli|cmake|scripts|tests")
file(GLOB pages RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS docs/*.md)
foreach(page IN LISTS pages ITEMS README.md CONTRIBUTING.md benchmarks/README.md benchmarks/nexmark/README.md)
  file(READ ${page} text)
  string(REGEX REPLACE "\\[([^][]*)\\]\\((\\.\\./)?(${source_folders})(/[^)]*)?\\)" "\\1" text "${text}")
  file(WRITE ${PROJECT_BINARY_DIR}/manual/${page} "${text}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
  cmake_path(GET page PARENT_PATH folder)
  install(FILES ${PROJECT_BINARY_DIR}/manual/${page} DESTINATION ${CMAKE_INSTALL_DOCDIR}/${folder} COMPONENT command)
endforeach()

install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/libweir-dev COMPONENT library)
install(DIRECTORY samples/starter DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/libweir-dev COMPONENT library
        PATTERN build EXCLUDE)
