weir_library(operators PUBLIC weir::state PRIVATE fmt::fmt)
