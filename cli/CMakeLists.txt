file(GLOB sources CONFIGURE_DEPENDS *.cpp)
weir_program(weir ${sources})
target_link_libraries(weir PRIVATE fmt::fmt)
install(TARGETS weir)
