# Tests are built with little optimisation: they are many, and their time goes into compiling.
add_compile_options($<$<CONFIG:Release>:-O0>)

file(GLOB sources CONFIGURE_DEPENDS conformance/*.cpp)
weir_program(weir_conformance ${sources})
