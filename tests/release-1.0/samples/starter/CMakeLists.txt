cmake_minimum_required(VERSION 3.25)
project(starter LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(WEIR_GIT_URL "" CACHE STRING "Fetch Weir from here and build it, instead of using an installed one")
set(WEIR_GIT_TAG main CACHE STRING "The branch, tag or commit to fetch")
if(WEIR_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(weir GIT_REPOSITORY ${WEIR_GIT_URL} GIT_TAG ${WEIR_GIT_TAG})
  FetchContent_MakeAvailable(weir)
else()
  find_package(weir 1.0 REQUIRED)
endif()

add_executable(hottest hottest.cpp)
target_link_libraries(hottest PRIVATE weir::weir)
