#include <fmt/compile.h>
#include <simdjson.h>

#include <array>
#include <cmath>

#include "dynamic_text.hpp"
#include "weir/detail/exact_number.hpp"
#include "weir/detail/json.hpp"

namespace weir::detail {
namespace {

template <class T>
void write_number(std::string& out, T number) {
  if constexpr (std::is_floating_point_v<T>) {
    if (!std::isfinite(number)) {
      out += "null";
      return;
    }
  }
  std::array<char, 32> text{};
  out.append(text.data(), fmt::format_to(text.data(), FMT_COMPILE("{}"), number));
}

const void* field_of(const void* value, const FieldInfo& field) {
  return static_cast<const char*>(value) + field.offset;
}

/// Replaces the comma after the last item with the closing bracket.
void close(std::string& out, char bracket) {
  if (out.back() == ',') out.back() = bracket;
  else out += bracket;
}

void write_items(std::string& out, const TypeInfo& type, const void* value) {
  const auto& parts = type.element->fields;
  const bool as_object = type.kind == Kind::map && parts[0].type->kind == Kind::text;
  out += as_object ? '{' : '[';
  type.each(value, [&](const void* item) {
    if (as_object) {
      write_json(out, *parts[0].type, field_of(item, parts[0]));
      out += ':';
      write_json(out, *parts[1].type, field_of(item, parts[1]));
    } else {
      write_json(out, *type.element, item);
    }
    out += ',';
  });
  close(out, as_object ? '}' : ']');
}

void write_fields(std::string& out, const TypeInfo& type, const void* value) {
  const bool named = type.kind == Kind::record;
  out += named ? '{' : '[';
  for (const auto& field : type.fields) {
    if (named) out.append(1, '"').append(field.name).append("\":");
    write_json(out, *field.type, field_of(value, field));
    out += ',';
  }
  close(out, named ? '}' : ']');
}

void write_integer(std::string& out, const TypeInfo& type, const void* value) {
  if (const auto name = enumerator_name(type, value); !name.empty()) write_json_string(out, name);
  else if (type.kind == Kind::unsigned_integer)
    write_number(out, static_cast<std::uint64_t>(load_integer(type, value)));
  else write_number(out, load_integer(type, value));
}

/// The length of the UTF-8 character at the start of `text`, or 0 if there is none.
std::size_t character_length(std::string_view text) {
  const auto length = static_cast<std::size_t>(std::countl_one(static_cast<unsigned char>(text[0])));
  return length <= text.size() && simdjson::validate_utf8(text.data(), length) ? length : 0;
}

}  // namespace

void write_json_string(std::string& out, std::string_view text) {
  out += '"';
  std::size_t copied = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte >= 0x80) {
      if (const auto length = character_length(text.substr(i)); length > 0) {
        i += length - 1;
        continue;
      }
    } else if (byte >= 0x20 && byte != '"' && byte != '\\') {
      continue;
    }
    out.append(text, copied, i - copied);
    copied = i + 1;
    if (byte == '"' || byte == '\\') out.append(1, '\\').append(1, text[i]);
    else if (byte == '\n') out += "\\n";
    else out += fmt::format("\\u{:04x}", byte >= 0x80 ? 0xfffd : byte);
  }
  out.append(text, copied);
  out += '"';
}

void write_json(std::string& out, const TypeInfo& type, const void* value) {
  switch (type.kind) {
    case Kind::boolean: out += *static_cast<const bool*>(value) ? "true" : "false"; break;
    case Kind::signed_integer:
    case Kind::unsigned_integer:
    case Kind::duration: write_integer(out, type, value); break;
    case Kind::floating:
      if (type.width == sizeof(float)) write_number(out, *static_cast<const float*>(value));
      else write_number(out, *static_cast<const double*>(value));
      break;
    case Kind::number:
      if (const auto& number = *static_cast<const Number*>(value); number.whole) write_number(out, number.integer);
      else write_number(out, number.real);
      break;
    case Kind::decimal: out += static_cast<const Decimal*>(value)->to_string(); break;
    case Kind::exact_number:
      if (const auto& number = *static_cast<const ExactNumber*>(value); number.whole) write_number(out, number.integer);
      else if (const auto exact = number.decimal()) out += exact->to_string();
      else write_number(out, number.real);
      break;
    case Kind::paged:
    case Kind::exact_sum:
    case Kind::enumerator: break;
    case Kind::text: write_json_string(out, *static_cast<const std::string*>(value)); break;
    case Kind::dynamic: write_json(out, static_cast<const Dynamic*>(value)->view()); break;
    case Kind::json: {
      const auto& text = static_cast<const Json*>(value)->text;
      out += text.empty() ? std::string_view{"null"} : text;
      break;
    }
    case Kind::time:
      out += '"';
      append_time(out, load_integer(type, value));
      out += '"';
      break;
    case Kind::optional: {
      const auto before = out.size();
      type.each(value, [&](const void* inner) { write_json(out, *type.element, inner); });
      if (out.size() == before) out += "null";
      break;
    }
    case Kind::list:
    case Kind::map: write_items(out, type, value); break;
    case Kind::tuple:
    case Kind::record: write_fields(out, type, value); break;
  }
}

void write_text(std::string& out, const TypeInfo& type, const void* value) {
  if (type.kind == Kind::text) out += *static_cast<const std::string*>(value);
  else if (type.kind == Kind::dynamic) write_text(out, static_cast<const Dynamic*>(value)->view());
  else if (type.kind == Kind::time) append_time(out, load_integer(type, value));
  else if (type.kind == Kind::optional)
    type.each(value, [&](const void* inner) { write_text(out, *type.element, inner); });
  else if (const auto name = enumerator_name(type, value); !name.empty()) out += name;
  else write_json(out, type, value);
}

}  // namespace weir::detail
