#pragma once

#include "formats/src/file_encoder.hpp"
#include "formats/src/row_file.hpp"

// Parquet, through the module that is loaded on first use. Without it these throw an error that says what to install.

namespace weir::detail {

/// See `open_row_file`.
std::unique_ptr<RowFile> open_parquet_file(FileReader& file, bool nanoseconds);

TypedOutput parquet_output(Codec codec);

}  // namespace weir::detail
