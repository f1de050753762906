weir_library(testing PUBLIC weir::runtime PRIVATE weir::cluster weir::io fmt::fmt)
