#pragma once

#include "weir/files.hpp"

namespace weir::detail {

/// Turns records into lines of JSON or CSV.
class LineWriter {
public:
  LineWriter(const TypeInfo& type, FileFormat format);

  /// Empty for JSON.
  const std::string& header() const { return header_; }
  /// Appends the records' lines to `out`, and calls `spill` whenever that has grown large.
  void write(const void* first, std::size_t count, std::string& out, FunctionRef<void()> spill);

private:
  void write_csv(const char* record, std::string& out);

  const TypeInfo& type_;
  FileFormat format_;
  std::vector<LeafField> columns_;
  std::string header_;
  std::string cell_;
};

}  // namespace weir::detail
