#pragma once

#include "weir/operators/sink.hpp"

namespace weir {

/// How `print` and `directory` write records.
enum class FileFormat : std::uint8_t {
  json_lines,
  csv,  ///< With a header. Text that a spreadsheet would run as a formula gets a leading apostrophe.
};

namespace detail {

/// Makes the sink for a record type once that is known. An empty folder means standard output.
struct TextSinkSpec {
  std::string folder;
  FileFormat format;

  /// Called once per `write`; the result is called once per instance.
  std::function<std::unique_ptr<AnySink>()> for_type(const TypeInfo& type) const;
};

}  // namespace detail

/// Writes to standard output, a whole line at a time and at once. After a crash, lines may be printed again.
inline detail::TextSinkSpec print(FileFormat format = FileFormat::json_lines) { return {{}, format}; }

/// Writes files into a folder, exactly once. They appear at each checkpoint interval and at the end;
/// until then their names start with a dot.
detail::TextSinkSpec directory(std::string path, FileFormat format = FileFormat::json_lines);

}  // namespace weir
