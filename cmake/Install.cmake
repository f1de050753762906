# What `cmake --install` adds to the targets' own files: the package for find_package, and the manual.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weir)
install(TARGETS weir_weir EXPORT weir COMPONENT library)
install(EXPORT weir NAMESPACE weir:: FILE weirTargets.cmake DESTINATION ${package_dir} COMPONENT library)
write_basic_package_version_file(weirConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/weirConfig.cmake cmake/Dependencies.cmake ${PROJECT_BINARY_DIR}/weirConfigVersion.cmake
        DESTINATION ${package_dir} COMPONENT library)

install(FILES README.md CONTRIBUTING.md LICENSE TYPE DOC COMPONENT command)
install(DIRECTORY docs TYPE DOC COMPONENT command)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/libweir-dev COMPONENT library)
install(DIRECTORY samples/starter DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/libweir-dev COMPONENT library
        PATTERN build EXCLUDE)
