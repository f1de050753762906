// Files, folders and pipes: `files` reads them, and `print`, `directory` and `lake` write them. A path is local, or
// starts with s3:// or webhdfs://.
#pragma once

#include "weir/detail/built_in.hpp"
#include "weir/text_format.hpp"

namespace weir {
namespace detail {

BuiltInSource make_file_source(const std::vector<std::string>& paths, const TextFormat& format, const RecordType& type);
void follow_files(BuiltInSource& file_source, Duration interval);

}  // namespace detail

/// CSV or JSON lines, plain or in gzip or zstd; Parquet; or Avro. Each file is a split.
/// docs/files.md says what is understood.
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

/// How records are written. `print` takes only the first two.
enum class FileFormat : std::uint8_t {
  json_lines,
  csv,  ///< With a header. Text that a spreadsheet would run as a formula gets a leading apostrophe.
  parquet,
  avro,
};

/// Writes to standard output, a whole line at a time and at once. After a crash, lines may be printed again.
detail::BuiltInSink print(FileFormat format = FileFormat::json_lines);

/// Writes files into a folder, exactly once. They appear at each checkpoint interval and at the end;
/// until then their names start with a dot.
detail::BuiltInSink directory(std::string path, FileFormat format = FileFormat::json_lines);

/// How a file's content is packed.
enum class Compression : std::uint8_t {
  usual,  ///< Snappy for Parquet and Avro, and none for text.
  none,
  gzip,
  zstd,
  snappy,  ///< Not for text.
};

/// The folders that records go into by their timestamps.
enum class TimePartition : std::uint8_t {
  none,
  day,   ///< As in dt=2024-01-31.
  hour,  ///< As in dt=2024-01-31/hour=09.
};

/// How `lake` lays out its files. With the defaults it writes Parquet files as `directory` would.
struct LakeOptions {
  FileFormat format = FileFormat::parquet;
  Compression compression = Compression::usual;
  /// The fields whose values name folders, as in region=north. Parquet and Avro files leave them out.
  std::vector<std::string> partition_by;
  /// These folders come first.
  TimePartition partition_by_time = TimePartition::none;
  /// Of those days and hours, such as "Europe/Berlin". Empty means UTC.
  std::string time_zone;
  /// Puts an empty file named _SUCCESS into a partition once the watermark has passed it and its files are committed.
  /// Without `partition_by_time`, that is at the end of the input.
  bool mark_success = false;
  /// How far past a partition's end the watermark must be for that.
  Duration success_delay{0};
  /// A file ends once it has about so many bytes.
  std::uint64_t roll_bytes = std::uint64_t{128} << 20;
  /// A file ends at the first checkpoint at which it is so old. Zero means at each checkpoint. Parquet files, and files
  /// in S3, last longer than one checkpoint only with `compact`.
  Duration roll_after{0};
  /// Joins each partition's small files, of all instances, before they are committed.
  bool compact = false;
};

/// Writes files into the partitions of a folder, exactly once. docs/lakes.md has the rules.
detail::BuiltInSink lake(std::string path, LakeOptions options = {});

}  // namespace weir
