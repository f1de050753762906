weir_library(actors PUBLIC weir::operators PRIVATE fmt::fmt weir::caf_core)
