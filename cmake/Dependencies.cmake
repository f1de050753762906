# What Weir's libraries link. The installed package runs this file too.
find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(simdjson REQUIRED)
find_package(date REQUIRED)
find_package(ZLIB REQUIRED)
find_package(CURL 7.88 REQUIRED)

# CAF ships no CMake or pkg-config file, and the others' would pull in more than is used.
foreach(library IN ITEMS caf_core caf_io caf_openssl rocksdb lz4 zstd snappy)
  if(NOT TARGET weir::${library})
    find_library(WEIR_${library}_LIBRARY ${library} REQUIRED)
    add_library(weir::${library} UNKNOWN IMPORTED GLOBAL)
    set_target_properties(weir::${library} PROPERTIES IMPORTED_LOCATION ${WEIR_${library}_LIBRARY})
  endif()
endforeach()
