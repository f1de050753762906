#include "encoder.hpp"

#include <fmt/format.h>

#include "weir/detail/json.hpp"

namespace weir::detail {
namespace {

const FieldInfo* field_named(const TypeInfo& type, const std::string& name) {
  if (name.empty()) return nullptr;
  std::vector<std::string> names;
  for (const auto& field : type.fields) {
    if (field.name == name) return &field;
    names.emplace_back(field.name);
  }
  throw UsageError{fmt::format("kafka_sink: the records have no field {}. They have {}.", quote(name),
                               names.empty() ? "none" : list_names(names))};
}

const void* field_in(const void* record, const FieldInfo& field) {
  return static_cast<const char*>(record) + field.offset;
}

void set_text(std::optional<std::string>& text, const TypeInfo& type, const void* value) {
  if (type.kind == Kind::optional) {
    text.reset();
    return type.each(value, [&](const void* inner) { set_text(text, *type.element, inner); });
  }
  if (text) text->clear();
  write_text(text ? *text : text.emplace(), type, value);
}

}  // namespace

KafkaEncoder::KafkaEncoder(const RecordType& type, const KafkaSinkOptions& options)
    : type_{type},
      key_{field_named(*type.info, options.key)},
      value_{field_named(*type.info, options.value)},
      headers_{field_named(*type.info, options.headers)} {
  if (headers_ == nullptr) return;
  const TypeInfo& list = *headers_->type;
  if ((list.kind != Kind::list && list.kind != Kind::map) || list.element->fields.size() != 2)
    throw UsageError{"kafka_sink: the field " + quote(options.headers) + " is not a map or a list of pairs."};
}

std::size_t KafkaEncoder::encode(Batch& batch, std::size_t index, KafkaOutgoing& message) const {
  const void* record = type_.record_at(batch, index);
  if (key_ != nullptr) set_text(message.key, *key_->type, field_in(record, *key_));
  if (value_ != nullptr) set_text(message.value, *value_->type, field_in(record, *value_));
  else set_text(message.value, *type_.info, record);
  std::size_t bytes =
      sizeof message + (message.key ? message.key->size() : 0) + (message.value ? message.value->size() : 0);
  if (headers_ == nullptr) return bytes;
  message.headers.clear();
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
