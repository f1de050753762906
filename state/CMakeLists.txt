weir_library(state PUBLIC weir::core PRIVATE fmt::fmt weir::rocksdb weir::lz4 Boost::headers CURL::libcurl OpenSSL::Crypto)
