#include "message_builder.hpp"

#include <fmt/format.h>

#include "formats/src/avro_writer.hpp"
#include "formats/src/format.hpp"
#include "formats/src/text.hpp"

namespace weir::detail {
namespace {

std::optional<std::size_t> field_named(const RecordType& type, const std::string& name) {
  if (name.empty()) return std::nullopt;
  const auto names = field_names(type);
  if (const auto found = std::ranges::find(names, name); found != names.end()) return found - names.begin();
  throw UsageError{fmt::format("kafka_sink: the records have no field {}. They have {}.", quote(name),
                               names.empty() ? "none" : list_names(names))};
}

bool holds_pairs(const TypeInfo& type) {
  return (type.kind == Kind::list || type.kind == Kind::map) && type.element->fields.size() == 2;
}

const void* field_in(const void* record, const FieldInfo& field) {
  return static_cast<const char*>(record) + field.offset;
}

/// Keeps the string's memory from one message to the next. Returns its size.
std::size_t set_bytes(std::optional<std::string>& bytes, const std::string& start, Encoder& encoder, Batch& batch,
                      std::size_t index) {
  bytes = start;
  if (encoder.encode_message(batch, index, *bytes)) return bytes->size();
  bytes.reset();
  return 0;
}

}  // namespace

KafkaMessageBuilder::KafkaMessageBuilder(const RecordType& type, const KafkaSinkOptions& options) : type_{type} {
  if (const auto key = field_named(type, options.key)) key_ = make_encoder(Format::plain, type, key);
  value_ = make_encoder(Format::plain, type, field_named(type, options.value));
  if (!options.schema_registry.empty()) {
    const AvroMessages avro{RowMaker{type, std::vector{options.headers}}, options.value};
    value_schema_ = avro.schema_text;
    value_ = avro.make_encoder();
  }
  const auto headers = field_named(type, options.headers);
  if (!headers) return;
  if (type.info == nullptr || !holds_pairs(*type.info->fields[*headers].type))
    throw UsageError{"kafka_sink: the field " + quote(options.headers) + " is not a map or a list of pairs."};
  headers_ = &type.info->fields[*headers];
}

std::size_t KafkaMessageBuilder::build(Batch& batch, std::size_t index, KafkaOutgoing& message) {
  std::size_t bytes = sizeof message;
  if (key_) bytes += set_bytes(message.key, key_start, *key_, batch, index);
  bytes += set_bytes(message.value, value_start, *value_, batch, index);
  if (headers_ != nullptr) bytes += set_headers(type_.record_at(batch, index), message);
  return bytes;
}

std::size_t KafkaMessageBuilder::set_headers(const void* record, KafkaOutgoing& message) const {
  message.headers.clear();
  std::size_t bytes = 0;
  const auto& parts = headers_->type->element->fields;
  headers_->type->each(field_in(record, *headers_), [&](const void* pair) {
    auto& header = message.headers.emplace_back();
    write_text(header.first, *parts[0].type, field_in(pair, parts[0]));
    write_text(header.second, *parts[1].type, field_in(pair, parts[1]));
    bytes += sizeof header + header.first.size() + header.second.size();
  });
  return bytes;
}

}  // namespace weir::detail
