find_library(WEIR_hiredis_LIBRARY hiredis)
find_path(WEIR_hiredis_INCLUDE hiredis/hiredis.h)
if(NOT WEIR_hiredis_LIBRARY OR NOT WEIR_hiredis_INCLUDE)
  message(STATUS "Leaving out weir::redis: it needs hiredis")
  return()
endif()

weir_library(redis PUBLIC weir::connectors_common PRIVATE weir::io fmt::fmt simdjson::simdjson ${WEIR_hiredis_LIBRARY})
target_include_directories(weir_redis SYSTEM PRIVATE ${WEIR_hiredis_INCLUDE})
