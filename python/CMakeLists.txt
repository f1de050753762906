find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

foreach(part IN ITEMS query kafka sql redis)
  if(NOT TARGET weir::${part})
    message(FATAL_ERROR "The Python package needs weir::${part}, whose library is missing. Run ./scripts/build first.")
  endif()
endforeach()

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(_native NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE NOSTRIP ${sources})
weir_internals(_native)
weir_warnings(_native)
target_compile_options(_native PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
target_link_libraries(_native PRIVATE weir::weir weir::query weir::kafka weir::sql weir::redis weir::tcp
                                      weir::clickhouse weir::doris fmt::fmt
                                      simdjson::simdjson)
# Only Python's entry point is exported, so that another module's Boost or fmt cannot take the place of Weir's.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)

# The files that compile the operators' templates are slow enough by themselves.
set_target_properties(_native PROPERTIES UNITY_BUILD ON)
set_source_files_properties(src/windows.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

install(TARGETS _native LIBRARY DESTINATION weir COMPONENT python EXCLUDE_FROM_ALL)
if(SKBUILD)
  # The command lies beside the module, where a wheel's repair finds its libraries.
  install(TARGETS weir RUNTIME DESTINATION weir COMPONENT python)
endif()
