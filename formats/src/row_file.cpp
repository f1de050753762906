#include "row_file.hpp"

#include "avro_file.hpp"
#include "parquet_file.hpp"

namespace weir::detail {

std::optional<RowFileFormat> row_file_format_of(std::string_view start) {
  // The fifth byte starts Thrift's first field. It tells Parquet from a CSV header that starts with PAR1.
  if (start.starts_with("PAR1\x15") || start.starts_with("PARE\x15")) return RowFileFormat::parquet;
  if (start.starts_with(avro_magic)) return RowFileFormat::avro;
  return std::nullopt;
}

std::optional<RowFileFormat> row_file_format_of(FileReader& file) {
  std::array<char, 5> start{};
  return row_file_format_of({start.data(), file.read_at(0, start)});
}

std::string_view name_of(RowFileFormat format) { return format == RowFileFormat::parquet ? "Parquet" : "Avro"; }

std::unique_ptr<RowFile> open_row_file(RowFileFormat format, FileReader& file, bool nanoseconds) {
  return format == RowFileFormat::parquet ? open_parquet_file(file, nanoseconds) : open_avro_file(file);
}

}  // namespace weir::detail
