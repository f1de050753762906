#pragma once

#include "formats/src/line_decoding.hpp"
#include "weir/text_format.hpp"

namespace weir::detail {

/// JSON lines, and JSON messages. `Store` puts one JSON text into a batch:
///
///     Store(const RecordType& type, const TextFormat& spelling);
///     void append(std::string_view padded_text, Batch& batch);  // Throws ValueError with a whole clause.
///     std::vector<std::string> never_seen() const;
///     std::vector<std::string> last_names() const;
template <class Store>
class JsonDecoder final : public Decoder {
public:
  JsonDecoder(const RecordType& type, const TextFormat& spelling, char newline)
      : store_{type, spelling}, lines_{newline}, keeps_text_{!spelling.whole_row.empty()} {}

  std::size_t chunk_length(std::string_view bytes) const override { return lines_.whole_length(bytes); }

  void decode_chunk(std::string_view chunk, Batch& batch, ChunkIndex& index) override {
    decode_each_line(chunk, lines_, batch, index, [&](std::string_view line) { return append_line(line, batch); });
  }

  std::optional<ValueError> decode_line(std::string_view line, Batch& batch) override {
    return append_or_undo(batch, [&] { append_line(line, batch); });
  }

  std::optional<ValueError> decode_message(std::string_view message, Batch& batch) override {
    if (padded_.size() < message.size() + text_padding) padded_.resize(message.size() + text_padding);
    const auto end = std::ranges::copy(message, padded_.begin()).out;
    // A row that is kept whole may be written as a JSON line.
    const auto is_line_break = [](char byte) { return byte == '\n' || byte == '\r'; };
    if (keeps_text_) std::replace_if(padded_.begin(), end, is_line_break, ' ');
    return append_or_undo(batch, [&] { store_.append({padded_.data(), message.size()}, batch); });
  }

  std::vector<std::string> never_seen() const override { return store_.never_seen(); }
  std::vector<std::string> last_names() const override { return store_.last_names(); }

private:
  bool append_line(std::string_view line, Batch& batch) {
    if (!line.starts_with('{') && trim(line).empty()) return false;
    store_.append(line, batch);
    return true;
  }

  Store store_;
  SingleLines lines_;
  bool keeps_text_;
  std::string padded_;
};

}  // namespace weir::detail
