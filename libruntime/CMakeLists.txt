weir_library(runtime PUBLIC weir::actors weir::files PRIVATE weir::cluster weir::io fmt::fmt)
target_compile_definitions(weir_runtime PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
# In a group of sources, GCC takes each for a header.
target_compile_options(weir_runtime PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

# The page becomes string literals; editing it configures again.
foreach(file index.html page.css page.js)
  cmake_path(GET file EXTENSION extension)
  file(READ page/${file} page${extension})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${file})
endforeach()
file(CONFIGURE OUTPUT page.cpp @ONLY CONTENT [=[
#include "@CMAKE_CURRENT_SOURCE_DIR@/src/page.hpp"

const char* const weir::detail::page_html = R"weir_page(@page.html@)weir_page";
const char* const weir::detail::page_css = R"weir_page(@page.css@)weir_page";
const char* const weir::detail::page_js = R"weir_page(@page.js@)weir_page";
]=])
target_sources(weir_runtime PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page.cpp)
