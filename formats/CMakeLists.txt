weir_library(formats PUBLIC weir::core PRIVATE fmt::fmt simdjson::simdjson date::date-tz)
