weir_library(tcp PUBLIC weir::files PRIVATE fmt::fmt)
