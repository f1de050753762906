weir_library(runtime PUBLIC weir::actors weir::files PRIVATE weir::cluster weir::io fmt::fmt)
target_compile_definitions(weir_runtime PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
# In a group of sources, GCC takes each for a header.
target_compile_options(weir_runtime PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

# The page becomes string literals; editing it configures again.
function(embed name path)
  set(content "")
  if(path)
    file(READ ${path} content)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  endif()
  set(page_files "${page_files}    {\"/${name}\", R\"weir_page(${content})weir_page\"sv},\n" PARENT_SCOPE)
endfunction()

set(page_files "")
file(GLOB names RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/page CONFIGURE_DEPENDS page/*.html page/*.css page/*.js)
foreach(name IN LISTS names)
  embed(${name} page/${name})
endforeach()

find_file(WEIR_DAGRE dagre.min.js PATHS /usr/share/nodejs/dagre/dist DOC "The library that lays out the page's graph")
embed(dagre.js "${WEIR_DAGRE}")
if(NOT WEIR_DAGRE)
  message(STATUS "The page will list the operators without their edges: it needs node-dagre-layout, or WEIR_DAGRE")
endif()
# That file holds these three.
foreach(package node-dagre-layout node-graphlibrary node-lodash)
  if(PROJECT_IS_TOP_LEVEL AND WEIR_DAGRE AND EXISTS /usr/share/doc/${package}/copyright)
    install(FILES /usr/share/doc/${package}/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses RENAME ${package}
            COMPONENT command)
  endif()
endforeach()

file(CONFIGURE OUTPUT page.cpp @ONLY CONTENT [=[
#include "@CMAKE_CURRENT_SOURCE_DIR@/src/page.hpp"

std::span<const weir::detail::PageFile> weir::detail::page_files() {
  using namespace std::string_view_literals;
  static constexpr PageFile files[] = {
@page_files@  };
  return files;
}
]=])
target_sources(weir_runtime PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page.cpp)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/page.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
