weir_library(cluster PUBLIC weir::actors
             PRIVATE weir::io fmt::fmt weir::caf_core weir::caf_io weir::caf_openssl OpenSSL::SSL)
target_compile_definitions(weir_cluster PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
