#include "dynamic_text.hpp"

#include <fmt/format.h>

#include "column_text.hpp"
#include "json_text.hpp"
#include "text.hpp"
#include "value_error.hpp"
#include "weir/error.hpp"
#include "weir/text_format.hpp"

namespace weir::detail {
namespace {

/// ISO 8601 without a zone. Microseconds are shown only if there are some.
std::string spell_time(DynamicView time) {
  std::string text;
  const Millis whole_millis = millis_of(time).value_or(time.integer() / micros_per_milli);
  append_time(text, whole_millis);
  text.pop_back();
  const std::int64_t micros = whole_millis == time.integer() ? 0 : floor_mod(time.integer(), micros_per_milli);
  if (time.type() == DynamicType::date) return text.substr(0, text.find('T'));
  if (micros != 0) text += fmt::format("{:03}", micros);
  return time.type() == DynamicType::time_of_day ? text.substr(text.find('T') + 1) : text;
}

void write_json_items(std::string& out, DynamicView container) {
  const bool named = container.type() == DynamicType::map;
  out += named ? '{' : '[';
  for (auto items = container.items(); !items.empty();) {
    if (named) {
      std::string name;
      write_text(name, items.take());
      write_json_string(out, name);
      out += ':';
    }
    write_json(out, items.take());
    if (!items.empty()) out += ',';
  }
  out += named ? '}' : ']';
}

template <class Matches>
std::optional<DynamicView> find_in_map(DynamicView record, std::string_view name, Matches matches) {
  if (record.type() != DynamicType::map) return std::nullopt;
  const auto own_field = [&](std::string_view wanted) -> std::optional<DynamicView> {
    for (auto items = record.items(); !items.empty();) {
      const DynamicView key = items.take();
      const DynamicView value = items.take();
      if (key.type() == DynamicType::text && matches(key.text(), wanted)) return value;
    }
    return std::nullopt;
  };
  auto found = own_field(name);
  for (auto dot = name.find('.'); !found && dot != npos; dot = name.find('.', dot + 1)) {
    const auto outer = own_field(name.substr(0, dot));
    if (outer) found = outer->is_none() ? outer : find_in_map(*outer, name.substr(dot + 1), matches);
  }
  return found;
}

void add_field_names(DynamicView record, const std::string& prefix, std::vector<std::string>& names) {
  for (auto items = record.items(); !items.empty();) {
    std::string name = prefix;
    write_text(name, items.take());
    const DynamicView value = items.take();
    if (value.type() == DynamicType::map) add_field_names(value, name + '.', names);
    else names.push_back(std::move(name));
  }
}

}  // namespace

void write_json(std::string& out, DynamicView value) {
  switch (value.type()) {
    case DynamicType::none: out += "null"; break;
    case DynamicType::no: out += "false"; break;
    case DynamicType::yes: out += "true"; break;
    case DynamicType::integer: append_json(out, value.integer()); break;
    case DynamicType::real: append_json(out, value.real()); break;
    case DynamicType::duration:
      if (value.integer() % micros_per_milli == 0) append_json(out, value.integer() / micros_per_milli);
      else append_json(out, static_cast<double>(value.integer()) / micros_per_milli);
      break;
    case DynamicType::decimal:
    case DynamicType::big_integer: out += is_json_number(value.text()) ? value.text() : "null"; break;
    case DynamicType::text: write_json_string(out, value.text()); break;
    case DynamicType::opaque:
      throw Error{
          "a record holds an object that only pickle can save, so it cannot be written. Map it to a dict first."};
    default:
      if (value.has_items()) return write_json_items(out, value);
      out += '"';
      write_text(out, value);
      out += '"';
  }
}

void write_text(std::string& out, DynamicView value) {
  switch (value.type()) {
    case DynamicType::none: break;
    case DynamicType::text: out += value.text(); break;
    case DynamicType::bytes: write_base64(out, value.text()); break;
    case DynamicType::instant:
    case DynamicType::zoned_time: out.append(spell_time(value)) += 'Z'; break;
    case DynamicType::local_time:
    case DynamicType::date:
    case DynamicType::time_of_day: out += spell_time(value); break;
    default: write_json(out, value);
  }
}

std::string describe_value(DynamicView value) {
  if (value.is_none()) return "None";
  if (value.has_items() || value.type() == DynamicType::opaque)
    return fmt::format("of the type {}", name_of(value.type()));
  if (value.type() == DynamicType::real) return fmt::format("the float {}", value.real());
  std::string text;
  write_text(text, value);
  return fmt::format("the {} {}", name_of(value.type()), quote(text));
}

std::optional<DynamicView> find_field(DynamicView record, std::string_view name) {
  const auto exact = find_in_map(record, name, std::equal_to{});
  return exact ? exact : find_in_map(record, name, same_name);
}

DynamicView field_of(DynamicView record, std::string_view name) {
  if (const auto found = find_field(record, name)) return *found;
  if (record.type() != DynamicType::map)
    throw ValueError{fmt::format("has no field {}, as it is no dict but {}", quote(name), describe_value(record))};
  std::vector<std::string> names;
  add_field_names(record, "", names);
  throw ValueError{fmt::format("has no field {}; it has {}", quote(name), names.empty() ? "none" : list_names(names))};
}

}  // namespace weir::detail
