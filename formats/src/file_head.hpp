#pragma once

#include <functional>

#include "formats/src/format.hpp"

namespace weir::detail {

/// A reader holds no more than this of a record that has not ended.
inline constexpr std::size_t longest_record = 16 << 20;

/// The first bytes of a file or a pipe.
struct FileStart {
  /// Only its extension counts.
  std::string_view path;
  std::string_view bytes;
  /// Whether they are all that there will be.
  bool ended = false;
};

/// What comes before a file's first record, and how its records are read.
struct FileHead {
  std::size_t bytes = 0;
  std::size_t lines = 0;
  /// How many of those lines are good records.
  std::size_t records_above_header = 0;
  /// Each chunk that is decoded at the same time needs a decoder of its own.
  std::function<std::unique_ptr<Decoder>()> make_decoder;
};

/// Throws ValueError for what is no text, and for JSON objects that are not in lines.
void refuse_unreadable_file(std::string_view text);

/// Tells the format, and finds any header. Gives nothing if that needs more bytes. Throws ValueError with a whole
/// clause for a file that cannot be read at all.
std::optional<FileHead> read_file_head(const FileStart& start, const RecordType& type, const TextFormat& spelling);

/// The same for one format, which the caller brings.
using ReadFileHead = std::function<std::optional<FileHead>(const FileStart& start)>;

/// With its dot.
std::string_view file_extension(Format format);

}  // namespace weir::detail
