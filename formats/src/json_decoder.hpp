#pragma once

#include "formats/src/json_text.hpp"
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
      : store_{type, spelling},
        lines_{newline},
        keeps_text_{!spelling.whole_row.empty()},
        reads_objects_{type.schema != nullptr || type.info->kind == Kind::record} {}

  std::size_t chunk_length(std::string_view bytes) const override {
    const std::size_t whole_lines = lines_.whole_length(bytes);
    return whole_lines > 0 ? whole_lines : glued_objects_length(bytes);
  }

  void decode_chunk(std::string_view chunk, Batch& batch, ChunkIndex& index) override {
    const auto append = [&](std::string_view text) { return append_line(text, batch); };
    for_each_line(chunk, lines_, batch, index, [&](std::string_view line, ChunkIndex::Entry entry) {
      const std::size_t bad_before = index.bad.size();
      decode_entry(line, entry, batch, index, append);
      if (index.bad.size() == bad_before) [[likely]] {
        return;
      }
      const auto objects = split_glued_objects(line);
      if (!objects.empty()) index.bad.pop_back();
      for (const std::string_view& object : objects) {
        const ChunkIndex::Place end{static_cast<std::uint32_t>(object.data() + object.size() - chunk.data()),
                                    entry.first_line};
        decode_entry(object, {entry.first_line, &object == &objects.back() ? entry.end : end}, batch, index, append);
      }
    });
  }

  std::optional<ValueError> decode_line(std::string_view line, Batch& batch) override {
    if (trim(line).empty()) return std::nullopt;
    return append_all(line, batch);
  }

  std::optional<ValueError> decode_message(std::string_view message, Batch& batch) override {
    // A schema registry's serializers put a zero byte and the schema's id first.
    constexpr std::size_t registry_prefix = 5;
    if (message.starts_with('\0') && message.size() > registry_prefix) message.remove_prefix(registry_prefix);
    if (padded_.size() < message.size() + text_padding) padded_.resize(message.size() + text_padding);
    const auto end = std::ranges::copy(message, padded_.begin()).out;
    // A row that is kept whole may be written as a JSON line.
    const auto is_line_break = [](char byte) { return byte == '\n' || byte == '\r'; };
    if (keeps_text_) std::replace_if(padded_.begin(), end, is_line_break, ' ');
    return append_all({padded_.data(), message.size()}, batch);
  }

  bool records_close_themselves() const override { return reads_objects_; }
  void ask_about_names([[maybe_unused]] const HasExactName& has_exact_name) override {
    if constexpr (requires { store_.ask_about_names(has_exact_name); }) store_.ask_about_names(has_exact_name);
  }

  std::vector<std::string> never_seen() const override { return store_.never_seen(); }
  std::vector<std::string> last_names() const override { return store_.last_names(); }

private:
  /// One record, an array of them, or several with nothing between.
  std::optional<ValueError> append_all(std::string_view text, Batch& batch) {
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    auto objects = reads_objects_ && !text.starts_with('{') ? split_array_of_objects(text) : std::nullopt;
    if (!objects) {
      auto error = append_or_undo(batch, [&] { store_.append(text, batch); });
      if (error) objects = split_glued_objects(text);
      if (!error || objects->empty()) return error;
    }
    return append_or_undo(batch, [&] {
      for (const std::string_view object : *objects) store_.append(object, batch);
    });
  }

  bool append_line(std::string_view line, Batch& batch) {
    if (!line.starts_with('{')) {
      // Files that are joined may each have one.
      if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
      if (trim(line).empty()) return false;
    }
    store_.append(line, batch);
    return true;
  }

  Store store_;
  SingleLines lines_;
  bool keeps_text_;
  bool reads_objects_;
  std::string padded_;
};

}  // namespace weir::detail
