weir_library(operators PUBLIC weir::state weir::formats PRIVATE fmt::fmt)
