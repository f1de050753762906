foreach(sample IN ITEMS orders category_sales user_sessions unpaid_orders)
  weir_program(${sample} ${sample}.cpp)
endforeach()

weir_program(overheating_test overheating_test.cpp)
target_compile_options(overheating_test PRIVATE $<$<CONFIG:Release>:-O0>)
