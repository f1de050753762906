add_subdirectory(common)
add_subdirectory(files)

# Each of the others is built if its client library is there, and linked only by those who name it.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  if(NOT folder MATCHES "/(common|files)$")
    add_subdirectory(${folder})
  endif()
endforeach()
