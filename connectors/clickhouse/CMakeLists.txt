weir_library(clickhouse PUBLIC weir::connectors_common PRIVATE weir::io fmt::fmt)
