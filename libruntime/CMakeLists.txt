weir_library(weir PUBLIC weir::actors weir::files PRIVATE fmt::fmt)
target_compile_definitions(weir_weir PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
