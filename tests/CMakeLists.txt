# Tests are not optimised: they are many, and their time goes into compiling.
add_compile_options($<$<CONFIG:Release>:-O0>)

file(GLOB sources CONFIGURE_DEPENDS conformance/*.cpp)
weir_program(weir_conformance ${sources})

file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp)
weir_program(weir_tests EXCLUDE_FROM_ALL main.cpp ${sources})
weir_internals(weir_tests)
target_link_libraries(weir_tests PRIVATE ZLIB::ZLIB)
set_target_properties(weir_conformance weir_tests PROPERTIES UNITY_BUILD ON)
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(TARGET weir_query)
  target_sources(weir_tests PRIVATE query/planner_test.cpp)
  set_source_files_properties(query/planner_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(weir_tests PRIVATE weir_query)
endif()

# Jobs that the end-to-end tests run.
option(WEIR_UNIT_TESTS_ONLY "Build weir_tests without those jobs" OFF)
file(GLOB programs CONFIGURE_DEPENDS programs/*.cpp)
foreach(source IN LISTS programs)
  cmake_path(GET source STEM name)
  weir_program(${name} EXCLUDE_FROM_ALL ${source})
  if(NOT WEIR_UNIT_TESTS_ONLY)
    add_dependencies(weir_tests ${name})
  endif()
endforeach()
# It handles millions of records.
target_compile_options(large_state PRIVATE -O2)
target_link_libraries(kafka_copy PRIVATE $<TARGET_NAME_IF_EXISTS:weir::kafka>)
if(TARGET weir::sql AND TARGET weir::redis)
  target_link_libraries(connector_job PRIVATE weir::sql weir::redis weir::tcp)
endif()
