weir_library(connectors_common PUBLIC weir::operators PRIVATE weir::io fmt::fmt)
