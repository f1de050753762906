weir_library(doris PUBLIC weir::connectors_common PRIVATE weir::io fmt::fmt)
