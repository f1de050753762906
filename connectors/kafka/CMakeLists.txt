find_path(WEIR_RDKAFKA_INCLUDE_DIR librdkafka/rdkafka.h)
find_library(WEIR_RDKAFKA_LIBRARY rdkafka)
if(NOT WEIR_RDKAFKA_INCLUDE_DIR OR NOT WEIR_RDKAFKA_LIBRARY)
  message(STATUS "librdkafka was not found, so weir::kafka is left out")
  return()
endif()

# Linked by its full path, so that the installed package has nothing more to find.
weir_library(kafka PUBLIC weir::connectors_common PRIVATE fmt::fmt weir::lz4 ${WEIR_RDKAFKA_LIBRARY})
target_include_directories(weir_kafka SYSTEM PRIVATE ${WEIR_RDKAFKA_INCLUDE_DIR})
