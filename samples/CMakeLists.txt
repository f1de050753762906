foreach(sample IN ITEMS orders category_sales user_sessions unpaid_orders)
  weir_program(${sample} ${sample}.cpp)
endforeach()

foreach(test IN ITEMS overheating_test simulated_test)
  weir_program(${test} ${test}.cpp)
  target_compile_options(${test} PRIVATE $<$<CONFIG:Release>:-O0>)
endforeach()

if(TARGET weir::query)
  weir_program(spending spending.cpp)
  target_link_libraries(spending PRIVATE weir::query)
endif()

if(TARGET weir::redis)
  weir_program(page_views page_views.cpp)
  target_link_libraries(page_views PRIVATE weir::redis)
endif()

if(TARGET weir::kafka AND TARGET weir::sql)
  weir_program(orders_kafka orders_kafka.cpp)
  target_link_libraries(orders_kafka PRIVATE weir::kafka weir::sql)
endif()

# The tests build it as a project of its own. This target is for the linters.
weir_program(hottest EXCLUDE_FROM_ALL starter/hottest.cpp)
