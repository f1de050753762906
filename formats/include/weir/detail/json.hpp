#pragma once

#include <string>
#include <string_view>

#include "weir/detail/type_info.hpp"

namespace weir {
namespace detail {

void write_json(std::string& out, const TypeInfo& type, const void* value);
void write_json_string(std::string& out, std::string_view text);

/// A value as the text of a table's cell: strings and times bare, nothing for null, the rest as JSON.
void write_text(std::string& out, const TypeInfo& type, const void* value);

void read_json(std::string_view text, const TypeInfo& type, void* value);

}  // namespace detail

/// Appends `value` to `out` as one line of JSON, without the line break.
template <class T>
void append_json(std::string& out, const T& value) {
  detail::write_json(out, detail::type_info<T>(), &value);
}

template <class T>
std::string to_json(const T& value) {
  std::string text;
  append_json(text, value);
  return text;
}

/// Throws an Error that names the field if `text` is not a T.
template <class T>
T from_json(std::string_view text) {
  T value{};
  detail::read_json(text, detail::type_info<T>(), &value);
  return value;
}

}  // namespace weir
