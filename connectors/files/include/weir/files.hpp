#pragma once

#include "weir/sink.hpp"
#include "weir/source.hpp"
#include "weir/text_format.hpp"

namespace weir {
namespace detail {

class FileSourceBase : public AnySource {
public:
  FileSourceBase(std::vector<std::string> paths, TextFormat format, const RecordType& type);

  Traits traits() const override;
  std::vector<std::string> splits(const SplitRequest& request) override;
  std::unique_ptr<AnyReader> open_reader(const std::string& split, const std::string& position) override;

protected:
  std::optional<Duration> follow_;

private:
  std::vector<std::string> paths_;
  TextFormat format_;
  RecordType type_;
  std::shared_ptr<std::atomic<int>> open_readers_ = std::make_shared<std::atomic<int>>(0);
};

}  // namespace detail

/// CSV or JSON lines, plain or gzipped. Each file is a split. docs/files.md says what is understood.
template <class T>
class FileSource final : public detail::FileSourceBase {
public:
  using Record = T;

  FileSource(std::vector<std::string> paths, TextFormat format)
      : FileSourceBase{std::move(paths), std::move(format), detail::described_record_type<T>()} {}

  /// Never ends: reads lines as they are appended, and looks for new files this often.
  [[nodiscard]] FileSource follow(Duration interval = Duration{1000}) const {
    FileSource changed = *this;
    changed.follow_ = interval;
    return changed;
  }
};

/// Reads a file, a pipe, "-" for standard input, or every file under a folder whose name does not start with . or _.
template <class T>
FileSource<T> files(std::string path, TextFormat format = {}) {
  return {{std::move(path)}, std::move(format)};
}

/// The same for several paths, as one source.
template <class T>
FileSource<T> files(std::vector<std::string> paths, TextFormat format = {}) {
  return {std::move(paths), std::move(format)};
}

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
  std::function<std::unique_ptr<AnySink>()> for_type(const RecordType& type) const;
};

}  // namespace detail

/// Writes to standard output, a whole line at a time and at once. After a crash, lines may be printed again.
inline detail::TextSinkSpec print(FileFormat format = FileFormat::json_lines) { return {{}, format}; }

/// Writes files into a folder, exactly once. They appear at each checkpoint interval and at the end;
/// until then their names start with a dot.
detail::TextSinkSpec directory(std::string path, FileFormat format = FileFormat::json_lines);

}  // namespace weir
