#include "column_json_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "column_text.hpp"
#include "core/src/column_hash.hpp"
#include "decoder.hpp"
#include "json_text.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

using JsonValue = ColumnJsonReader::Value;

bool any_part_needs_digits(const DataType& type) {
  const auto in_field = [](const Field& field) { return any_part_needs_digits(field.type); };
  return ColumnValueParser::needs_digits(type) || std::ranges::any_of(type.fields(), in_field);
}

void for_each_item(const JsonValue& list, FunctionRef<void(const JsonValue&)> visit) {
  if (!list.parsed.is_array()) throw mismatch("a list", list.parsed);
  const simdjson::dom::array items{list.parsed};
  auto quoted = simdjson::dom::array(list.quoted.value_or(list.parsed)).begin();
  for (const simdjson::dom::element item : items) {
    visit({item, list.quoted ? std::optional{*quoted} : std::nullopt});
    ++quoted;
  }
}

void for_each_member(const JsonValue& object, FunctionRef<void(std::string_view, const JsonValue&)> visit) {
  const simdjson::dom::object members{object.parsed};
  auto quoted = simdjson::dom::object{object.quoted.value_or(object.parsed)}.begin();
  for (const auto member : members) {
    visit(member.key, {member.value, object.quoted ? std::optional{quoted.value()} : std::nullopt});
    ++quoted;
  }
}

/// Calls `append`, and words an error as one in a part of the value, such as "an item".
void within(std::string_view part, FunctionRef<void()> append) {
  try {
    append();
  } catch (const ValueError& error) {
    throw ValueError{fmt::format("has {} that {}", part, error.cause)};
  }
}

}  // namespace

ColumnJsonReader::ColumnJsonReader(const DataType& type, const TextFormat& spelling) : values_{spelling} {
  if (any_part_needs_digits(type)) quoted_parser_.emplace();
}

JsonValue ColumnJsonReader::parse(std::string_view padded_text) {
  JsonValue root{parser_.parse(padded_text)};
  if (!quoted_parser_) return root;
  quote_fractions(padded_text, quoted_text_);
  const std::size_t size = quoted_text_.size();
  if (size == padded_text.size()) return root;
  quoted_text_.resize(size + text_padding);
  root.quoted = quoted_parser_->parse({quoted_text_.data(), size});
  return root;
}

bool ColumnJsonReader::append_field(const Value& object, std::string_view name, Column& column) {
  if (!object.parsed.is_object()) throw mismatch("a JSON object", object.parsed);
  const auto found = find_field(simdjson::dom::object{object.parsed}, name);
  if (!found) {
    if (!column.type().nullable()) throw missing_field(object.parsed, name);
    column.append_null();
    return false;
  }
  Value field{*found};
  if (object.quoted && any_part_needs_digits(column.type()))
    field.quoted = find_field(simdjson::dom::object{*object.quoted}, name);
  try {
    append(field, column);
  } catch (const ValueError& error) {
    throw ValueError{fmt::format("has a field {} that {}", quote(name), error.cause)};
  }
  return true;
}

void ColumnJsonReader::append(const Value& value, Column& column) {
  if (value.parsed.is_null()) return ColumnValueParser::append_null(column);
  switch (column.type().id()) {
    case TypeId::row: return append_row(value, column);
    case TypeId::array: return append_array(value, column);
    case TypeId::map:
    case TypeId::multiset: return append_map(value, column);
    default: return append_single_value(value, column);
  }
}

void ColumnJsonReader::append_single_value(const Value& value, Column& column) {
  using simdjson::dom::element_type;
  const simdjson::dom::element parsed = value.parsed;
  switch (parsed.type()) {
    case element_type::STRING:
      parser_.check_characters(parsed.get_string().value_unsafe());
      return values_.append_text(parsed.get_string().value_unsafe(), column);
    case element_type::INT64: return values_.append_whole(parsed.get_int64().value_unsafe(), column);
    case element_type::DOUBLE:
      if (ColumnValueParser::needs_digits(column.type()))
        return values_.append_digits(value.quoted.value().get_string().value(), column);
      return values_.append_number(Number::of(parsed.get_double().value_unsafe()), column);
    case element_type::BOOL: return values_.append_text(parsed.get_bool().value_unsafe() ? "true" : "false", column);
    case element_type::UINT64: return values_.append_text(simdjson::minify(parsed), column);
    default:
      if (!column.type().holds_characters()) throw mismatch("a single value", parsed);
      // Its long integers could not be told from strings any more.
      if (parser_.rewrote_text()) throw ValueError{"cannot be kept as JSON in a record with an integer beyond 64 bits"};
      column.append_text(simdjson::minify(parsed));
  }
}

void ColumnJsonReader::append_row(const Value& value, Column& column) {
  if (!value.parsed.is_object()) throw mismatch("a JSON object", value.parsed);
  const auto fields = column.type().fields();
  for (std::size_t i = 0; i < fields.size(); ++i) append_field(value, fields[i].name, column.child(i));
  column.finish_row();
}

void ColumnJsonReader::append_array(const Value& value, Column& column) {
  for_each_item(value, [&](const Value& item) { within("an item", [&] { append(item, column.child(0)); }); });
  column.finish_list();
}

void ColumnJsonReader::append_map(const Value& value, Column& column) {
  const std::size_t first_entry = column.child(0).size();
  if (value.parsed.is_object()) {
    for_each_member(value, [&](std::string_view key, const Value& member) {
      within("a key", [&] { values_.append_text(key, column.child(0)); });
      within("a value", [&] { append(member, column.child(1)); });
    });
  } else if (value.parsed.is_array()) {
    for_each_item(value, [&](const Value& pair) {
      if (!pair.parsed.is_array() || simdjson::dom::array(pair.parsed).size() != 2)
        throw mismatch("a list of pairs", value.parsed);
      std::size_t part = 0;
      for_each_item(pair, [&](const Value& item) {
        within(part == 0 ? "a key" : "a value", [&] { append(item, column.child(part)); });
        ++part;
      });
    });
  } else {
    throw mismatch("a JSON object", value.parsed);
  }
  check_entries(column, first_entry);
  column.finish_list();
}

/// JSON lets an object repeat a key, and a map does not.
void ColumnJsonReader::check_entries(const Column& map, std::size_t first_entry) {
  const Column& keys = map.children()[0];
  const auto key_text = [&](std::size_t entry) {
    std::string text;
    write_json(text, keys, entry);
    return text;
  };
  key_hashes_.resize(keys.size() - first_entry);
  hash_keys(map.children(), std::array<std::size_t, 1>{0}, first_entry, key_hashes_);
  entries_by_hash_.clear();
  for (std::size_t entry = first_entry; entry < keys.size(); ++entry) {
    if (map.type().id() == TypeId::multiset && map.children()[1].integer(entry) < 1)
      throw ValueError{"has a count that is less than 1"};
    entries_by_hash_.emplace_back(key_hashes_[entry - first_entry], entry);
  }
  std::ranges::sort(entries_by_hash_);
  const auto repeated = std::ranges::adjacent_find(entries_by_hash_, [&](const auto& a, const auto& b) {
    return a.first == b.first && key_text(a.second) == key_text(b.second);
  });
  if (repeated == entries_by_hash_.end()) return;
  std::string key;
  write_text(key, keys, repeated->second);
  throw ValueError{fmt::format("has the key {} more than once", quote(key))};
}

}  // namespace weir::detail
