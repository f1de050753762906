#pragma once

#include <algorithm>

#include "formats/src/decoder.hpp"
#include "formats/src/text.hpp"

// What the decoders of text share. These are templates so that a chunk's loop makes no virtual call for each record.
namespace weir::detail {

/// Text in which each record is one line.
struct SingleLines {
  char newline;

  std::size_t whole_length(std::string_view text) const { return text.rfind(newline) + 1; }
  /// The first record's text, without its line break.
  std::string_view first(std::string_view text) const { return text.substr(0, text.find(newline)); }
  static std::uint32_t lines_in(std::string_view /*record*/) { return 1; }
};

/// Calls `append`, and notes the outcome in `index`. It appends a record to `batch` and returns true, or returns false
/// for a blank one. If it throws ValueError, the batch is truncated to what it was.
template <class Append>
void decode_entry(std::string_view text, ChunkIndex::Entry entry, Batch& batch, ChunkIndex& index, Append& append) {
  try {
    if (append(text)) index.good.push_back(entry);
  } catch (ValueError& error) {
    batch.truncate(index.good.size());
    index.bad.push_back(
        {index.good.size(), entry, std::move(error.cause), std::string{trim(text)}, error.spoils_the_rest});
  }
}

struct NoUsualLines {
  void operator()(ChunkIndex::Place& /*place*/) const {}
};

/// Does `Decoder::decode_chunk`. `lines` cuts the text, as SingleLines does, and `decode(text, entry)` takes each
/// piece. Ahead of each, `take_usual(place)` may decode any number of lines in a quicker way, and move `place` past
/// them.
template <class Lines, class Decode, class TakeUsual = NoUsualLines>
void for_each_line(std::string_view chunk, const Lines& lines, Batch& batch, ChunkIndex& index, Decode decode,
                   TakeUsual take_usual = {}) {
  batch.clear();
  index.good.clear();
  index.bad.clear();
  ChunkIndex::Place end;
  for (take_usual(end); end.bytes < chunk.size(); take_usual(end)) {
    // A crash or a rotation can leave a run of zero bytes ahead of a row.
    if (chunk[end.bytes] == '\0') [[unlikely]] {
      end.bytes = static_cast<std::uint32_t>(std::min(chunk.find_first_not_of('\0', end.bytes), chunk.size()));
      continue;
    }
    const auto rest = chunk.substr(end.bytes);
    const auto text = lines.first(rest);
    const bool has_line_break = text.size() < rest.size();
    const std::uint32_t first_line = end.lines;
    end.bytes += static_cast<std::uint32_t>(text.size()) + (has_line_break ? 1 : 0);
    end.lines += lines.lines_in(text) - (has_line_break ? 0 : 1);
    decode(text, ChunkIndex::Entry{first_line, end});
  }
  index.end = end;
}

/// The same where each line is one record, which `append` takes as for `decode_entry`.
template <class Lines, class Append>
void decode_each_line(std::string_view chunk, const Lines& lines, Batch& batch, ChunkIndex& index, Append append) {
  for_each_line(chunk, lines, batch, index, [&](std::string_view text, ChunkIndex::Entry entry) {
    decode_entry(text, entry, batch, index, append);
  });
}

/// Calls `append`. If that throws ValueError, truncates the batch to what it was and returns the error.
template <class Append>
std::optional<ValueError> append_or_undo(Batch& batch, Append append) {
  const std::size_t size = batch.size();
  try {
    append();
    return std::nullopt;
  } catch (ValueError& error) {
    batch.truncate(size);
    return std::move(error);
  }
}

}  // namespace weir::detail
