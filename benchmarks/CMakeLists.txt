file(GLOB sources CONFIGURE_DEPENDS weir_bench/*.cpp)
weir_program(weir_bench ${sources})
target_link_libraries(weir_bench PRIVATE fmt::fmt)
