weir_library(tcp PUBLIC weir::files PRIVATE weir::io fmt::fmt)
