# `cpack` makes two Debian packages: weir, the command, and libweir-dev, the static libraries and their headers.
set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_STRIP_FILES ON)
# Debian requires the field. Whoever hands the packages out sets it.
set(CPACK_PACKAGE_CONTACT "Weir" CACHE STRING "The maintainer of the Debian packages")

set(CPACK_DEBIAN_COMMAND_PACKAGE_NAME weir)
set(CPACK_DEBIAN_COMMAND_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_COMMAND_DESCRIPTION "The weir command: SQL and windows over files and topics, and control of running jobs.")
set(CPACK_DEBIAN_COMMAND_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_COMMAND_PACKAGE_DEPENDS tzdata)

# A static library records no dependencies, so these name what Dependencies.cmake finds and the connectors link.
set(development_packages
    tzdata libboost1.81-dev libcaf-dev libcurl4-openssl-dev libfmt-dev libhowardhinnant-date-dev liblz4-dev
    librocksdb-dev libsimdjson-dev libsnappy-dev libspdlog-dev libssl-dev libzstd-dev zlib1g-dev)
if(TARGET weir::kafka)
  list(APPEND development_packages librdkafka-dev)
endif()
if(TARGET weir::query)
  list(APPEND development_packages libpcre2-dev libutf8proc-dev)
endif()
if(TARGET weir::redis)
  list(APPEND development_packages libhiredis-dev)
endif()
if(TARGET weir::sql)
  list(APPEND development_packages libsoci-dev libpq-dev)
endif()
set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libweir-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "The static libraries, headers and CMake package for jobs of your own.")
list(JOIN development_packages ", " CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS)

include(CPack)
