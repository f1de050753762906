weir_library(actors PUBLIC weir::operators PRIVATE weir::io fmt::fmt weir::caf_core)
