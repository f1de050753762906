# Builds release 1.0's samples, by their own CMakeLists.txt, against an installed Weir.
cmake_minimum_required(VERSION 3.25)
project(release_1_0 LANGUAGES CXX)
find_package(weir 1.0 REQUIRED kafka redis sql)

function(weir_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE weir::weir)
endfunction()

add_subdirectory(samples)
