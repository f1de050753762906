weir_library(state PUBLIC weir::core PRIVATE weir::io fmt::fmt weir::rocksdb weir::lz4)
