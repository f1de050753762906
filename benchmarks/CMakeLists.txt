if(TARGET weir::query)
  file(GLOB sources CONFIGURE_DEPENDS weir_bench/*.cpp)
  weir_program(weir_bench ${sources})
  target_link_libraries(weir_bench PRIVATE weir::query fmt::fmt)
endif()

weir_program(table_bench EXCLUDE_FROM_ALL table_bench.cpp)
weir_internals(table_bench)
target_link_libraries(table_bench PRIVATE fmt::fmt)

add_library(lock_counter MODULE EXCLUDE_FROM_ALL lock_counter.cpp)
set_target_properties(lock_counter PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_compile_features(lock_counter PRIVATE cxx_std_20)
weir_warnings(lock_counter)
