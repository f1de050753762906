weir_library(io PUBLIC weir::core PRIVATE fmt::fmt CURL::libcurl OpenSSL::Crypto ZLIB::ZLIB weir::zstd weir::snappy date::date)
