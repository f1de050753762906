weir_library(files PUBLIC weir::operators PRIVATE fmt::fmt simdjson::simdjson ZLIB::ZLIB)
