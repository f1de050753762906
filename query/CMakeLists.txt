find_library(WEIR_PCRE2_LIBRARY pcre2-8)
find_library(WEIR_UTF8PROC_LIBRARY utf8proc)
if(NOT WEIR_PCRE2_LIBRARY OR NOT WEIR_UTF8PROC_LIBRARY)
  message(STATUS "Leaving out weir::query: it needs PCRE2 and utf8proc")
  return()
endif()

weir_library(query PUBLIC weir::runtime
             PRIVATE weir::io weir::clickhouse weir::doris fmt::fmt simdjson::simdjson OpenSSL::Crypto ${WEIR_PCRE2_LIBRARY} ${WEIR_UTF8PROC_LIBRARY})
target_compile_options(weir_query PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

# A group is a folder's files, so that a change rebuilds only its layer.
set_target_properties(weir_query PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(layer IN ITEMS syntax types expressions functions plan binding operators formats connectors jobs session)
  file(GLOB sources CONFIGURE_DEPENDS src/${layer}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(kafka|jdbc|redis)\\.cpp$")
  target_sources(weir_query PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${layer})
endforeach()

# Tables can use each of these connectors that is built.
function(add_table_connector target file)
  if(TARGET weir::${target})
    string(TOUPPER ${target} name)
    target_link_libraries(weir_query PRIVATE weir::${target})
    target_compile_definitions(weir_query PRIVATE WEIR_WITH_${name})
    target_sources(weir_query PRIVATE src/connectors/${file})
    set_source_files_properties(src/connectors/${file} PROPERTIES UNITY_GROUP connectors)
  endif()
endfunction()
add_table_connector(kafka kafka.cpp)
add_table_connector(sql jdbc.cpp)
add_table_connector(redis redis.cpp)
