weir_library(actors PUBLIC weir::operators PRIVATE fmt::fmt weir::caf_core weir::caf_io weir::caf_openssl OpenSSL::SSL)
target_compile_definitions(weir_actors PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
