#include "struct_formats.hpp"

#include <algorithm>

#include "line_decoding.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

/// Takes each line or message as a std::string, whatever its bytes.
class StringDecoder final : public Decoder {
public:
  StringDecoder(const RecordType& type, char newline) : append_default_{type.append_default}, lines_{newline} {}

  std::size_t chunk_length(std::string_view bytes) const override { return lines_.whole_length(bytes); }

  void decode_chunk(std::string_view chunk, Batch& batch, ChunkIndex& index) override {
    decode_each_line(chunk, lines_, batch, index, [&](std::string_view line) {
      append(line.ends_with('\r') ? line.substr(0, line.size() - 1) : line, batch);
      return true;
    });
  }

  std::optional<ValueError> decode_line(std::string_view line, Batch& batch) override {
    return decode_message(line, batch);
  }

  std::optional<ValueError> decode_message(std::string_view message, Batch& batch) override {
    append(message, batch);
    return std::nullopt;
  }

private:
  void append(std::string_view text, Batch& batch) const { *static_cast<std::string*>(append_default_(batch)) = text; }

  void* (*append_default_)(Batch& batch);
  SingleLines lines_;
};

}  // namespace

void check_struct_format(const TextFormat& spelling, const TypeInfo& type) {
  const auto field = [&](const std::string& name) {
    const auto found = std::ranges::find(type.fields, name, &FieldInfo::name);
    if (found == type.fields.end())
      throw UsageError{"the format names the field " + quote(name) + ", which the record does not have."};
    return found->type;
  };
  for (const auto& [name, column] : spelling.columns) field(name);
  if (!spelling.whole_row.empty() && field(spelling.whole_row)->kind != Kind::json)
    throw UsageError{"whole_row must name a field of type weir::Json."};
}

std::unique_ptr<Decoder> make_string_decoder(const RecordType& type, char newline) {
  return std::make_unique<StringDecoder>(type, newline);
}

}  // namespace weir::detail
