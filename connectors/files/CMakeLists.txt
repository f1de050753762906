weir_library(files PUBLIC weir::connectors_common PRIVATE weir::io fmt::fmt)
