# Nothing outside the tests links it, so it is built only for them and is not installed.
find_library(WEIR_PCRE2_LIBRARY pcre2-8)
find_library(WEIR_UTF8PROC_LIBRARY utf8proc)
if(NOT WEIR_PCRE2_LIBRARY OR NOT WEIR_UTF8PROC_LIBRARY)
  message(STATUS "Leaving out the SQL planner: it needs PCRE2 and utf8proc")
  return()
endif()

add_library(weir_query STATIC EXCLUDE_FROM_ALL)
target_link_libraries(weir_query PUBLIC weir::runtime
                      PRIVATE weir::io fmt::fmt simdjson::simdjson OpenSSL::Crypto ${WEIR_PCRE2_LIBRARY} ${WEIR_UTF8PROC_LIBRARY})
weir_internals(weir_query)
weir_warnings(weir_query)
target_compile_options(weir_query PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

# A group is a folder's files, so that a change rebuilds only its layer.
set_target_properties(weir_query PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(layer IN ITEMS syntax types expressions functions plan binding)
  file(GLOB sources CONFIGURE_DEPENDS src/${layer}/*.cpp)
  target_sources(weir_query PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${layer})
endforeach()
