// Files, folders and pipes: `files` reads CSV and JSON lines, and `print` and `directory` write them.
#pragma once

#include "weir/detail/built_in.hpp"
#include "weir/text_format.hpp"

namespace weir {
namespace detail {

BuiltInSource make_file_source(const std::vector<std::string>& paths, const TextFormat& format, const RecordType& type);
void follow_files(BuiltInSource& file_source, Duration interval);

}  // namespace detail

/// CSV or JSON lines, plain or gzipped. Each file is a split. docs/files.md says what is understood.
template <class T>
class FileSource final : public detail::BuiltInSource {
public:
  using Record = T;

  /// Throws UsageError if `format` names a field that T lacks.
  FileSource(const std::vector<std::string>& paths, const TextFormat& format)
      : BuiltInSource{detail::make_file_source(paths, format, detail::described_record_type<T>())} {}

  /// Never ends: reads lines as they are appended, and looks this often for files that are new, renamed or rotated.
  /// It then runs as one instance, which parses on several threads.
  [[nodiscard]] FileSource follow(Duration interval = Duration{1000}) const {
    FileSource changed = *this;
    detail::follow_files(changed, interval);
    return changed;
  }
};

/// Reads a file, a pipe, "-" for standard input, or every file under a folder whose name does not start with . or _.
template <class T>
FileSource<T> files(std::string path, const TextFormat& format = {}) {
  return {{std::move(path)}, format};
}

/// The same for several paths, as one source.
template <class T>
FileSource<T> files(const std::vector<std::string>& paths, const TextFormat& format = {}) {
  return {paths, format};
}

/// How `print` and `directory` write records.
enum class FileFormat : std::uint8_t {
  json_lines,
  csv,  ///< With a header. Text that a spreadsheet would run as a formula gets a leading apostrophe.
};

/// Writes to standard output, a whole line at a time and at once. After a crash, lines may be printed again.
detail::BuiltInSink print(FileFormat format = FileFormat::json_lines);

/// Writes files into a folder, exactly once. They appear at each checkpoint interval and at the end;
/// until then their names start with a dot.
detail::BuiltInSink directory(std::string path, FileFormat format = FileFormat::json_lines);

}  // namespace weir
