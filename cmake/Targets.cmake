function(weir_warnings target)
  # Designated initialisers leave fields at their defaults on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC 12 reports these falsely for std::string and std::optional when it optimises.
    target_compile_options(${target} PRIVATE -Wno-restrict -Wno-maybe-uninitialized)
  endif()
  if(WEIR_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
endfunction()

# Lets a target include the headers that are not installed, as "actors/src/plan.hpp".
function(weir_internals target)
  target_include_directories(${target} PRIVATE ${weir_SOURCE_DIR})
endfunction()

# Makes weir::<name> from the folder's include/ and src/. The other arguments go to target_link_libraries.
function(weir_library name)
  file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
  add_library(weir_${name} STATIC ${sources})
  add_library(weir::${name} ALIAS weir_${name})
  # Most of a file's time goes into its headers, so files are compiled in groups.
  set_target_properties(weir_${name} PROPERTIES EXPORT_NAME ${name} UNITY_BUILD ON)
  # So that a shared library, such as Python's module, can hold them. Their functions are still inlined.
  set_target_properties(weir_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(weir_${name} PRIVATE -fno-semantic-interposition)
  target_compile_features(weir_${name} PUBLIC cxx_std_20)
  target_include_directories(weir_${name} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  weir_internals(weir_${name})
  target_link_libraries(weir_${name} ${ARGN})
  weir_warnings(weir_${name})
  if(PROJECT_IS_TOP_LEVEL)
    install(TARGETS weir_${name} EXPORT weir COMPONENT library INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/include)
      install(DIRECTORY include/ TYPE INCLUDE COMPONENT library)
    endif()
  else()
    # Another project builds only the connectors that it links.
    set_target_properties(weir_${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

function(weir_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE weir::weir)
  weir_warnings(${name})
endfunction()
