#pragma once

#include "weir/files.hpp"

namespace weir::detail {

/// Turns records into lines of JSON or CSV.
class LineWriter {
public:
  LineWriter(const RecordType& type, FileFormat format);

  /// Empty for JSON.
  const std::string& header() const { return header_; }
  /// Appends the records' lines to `out`, and calls `spill` whenever that has grown large.
  void write(Batch& batch, std::size_t from, std::size_t to, std::string& out, FunctionRef<void()> spill);

private:
  void write_csv(const char* record, std::string& out);

  RecordType type_;
  FileFormat format_;
  std::vector<LeafField> columns_;
  std::string header_;
  std::string cell_;
};

}  // namespace weir::detail
