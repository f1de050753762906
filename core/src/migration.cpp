#include "weir/detail/migration.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

using Shape = Migration::Shape;

bool repeats(Kind kind) { return kind == Kind::optional || kind == Kind::list || kind == Kind::map; }

Shape shape_of(const TypeInfo& type, std::string_view name = {}) {
  Shape shape{type.kind, type.width, std::string{name}, {}};
  if (type.element != nullptr) shape.parts.push_back(shape_of(*type.element));
  for (const auto& field : type.fields) shape.parts.push_back(shape_of(*field.type, field.name));
  return shape;
}

void write_shape(std::string& out, const Shape& shape) {
  encode(out, std::tie(shape.kind, shape.width, shape.name));
  put_length(out, shape.parts.size());
  for (const auto& part : shape.parts) write_shape(out, part);
}

Shape read_shape(std::string_view& in, int depth = 0) {
  if (depth > 64) throw_damaged_bytes();
  Shape shape;
  auto head = std::tie(shape.kind, shape.width, shape.name);
  decode(in, head);
  for (auto left = take_count(in); left > 0; --left) shape.parts.push_back(read_shape(in, depth + 1));
  if (repeats(shape.kind) && shape.parts.size() != 1) throw_damaged_bytes();
  return shape;
}

std::string text_of(const Shape& shape) {
  std::string parts;
  for (const auto& part : shape.parts) {
    parts += (parts.empty() ? "" : ", ") + (part.name.empty() ? "" : printable(part.name) + ": ") + text_of(part);
  }
  switch (shape.kind) {
    case Kind::boolean: return "bool";
    case Kind::signed_integer: return fmt::format("int{}", shape.width * 8);
    case Kind::unsigned_integer: return fmt::format("uint{}", shape.width * 8);
    case Kind::floating: return shape.width == 4 ? "float" : "double";
    case Kind::text: return "string";
    case Kind::time: return "time";
    case Kind::duration: return "duration";
    case Kind::number: return "number";
    case Kind::json: return "json";
    case Kind::optional: return parts + '?';
    case Kind::list: return '[' + parts + ']';
    case Kind::map: return "map" + parts;
    case Kind::tuple: return '(' + parts + ')';
    case Kind::record: return '{' + parts + '}';
  }
  throw_damaged_bytes();
}

/// Where the part at `index` of `from` is found in `to`: by name in a record, else by position.
std::size_t counterpart(const Shape& from, std::size_t index, const Shape& to) {
  if (from.kind != Kind::record) return index;
  return static_cast<std::size_t>(std::ranges::find(to.parts, from.parts[index].name, &Shape::name) - to.parts.begin());
}

bool fits(const Shape& saved, const Shape& current) {
  if (saved.kind != current.kind || saved.width != current.width) return false;
  if (saved.kind != Kind::record && saved.parts.size() != current.parts.size()) return false;
  for (std::size_t i = 0; i < saved.parts.size(); ++i) {
    const auto at = counterpart(saved, i, current);
    if (at == current.parts.size() || !fits(saved.parts[i], current.parts[at])) return false;
  }
  return true;
}

std::string_view take_value(std::string_view& in, const Shape& shape) {
  const auto start = in;
  if (shape.kind == Kind::text) {
    take_bytes(in, take_length(in));
  } else if (repeats(shape.kind)) {
    for (auto left = take_count(in); left > 0; --left) take_value(in, shape.parts[0]);
  } else if (shape.parts.empty()) {
    take_bytes(in, std::max<std::size_t>(shape.width, 1));
  } else {
    for (const auto& part : shape.parts) take_value(in, part);
  }
  return start.substr(0, start.size() - in.size());
}

void convert(std::string_view& in, const Shape& saved, const Shape& current, const TypeInfo& type, std::string& out) {
  if (repeats(saved.kind)) {
    const auto count = take_count(in);
    put_length(out, count);
    for (std::size_t i = 0; i < count; ++i) convert(in, saved.parts[0], current.parts[0], *type.element, out);
  } else if (current.parts.empty()) {
    out += take_value(in, saved);
  } else {
    std::vector<std::string_view> fields;
    fields.reserve(saved.parts.size());
    for (const auto& part : saved.parts) fields.push_back(take_value(in, part));
    if (fields.empty()) take_value(in, saved);
    std::string_view defaults = type.default_bytes;
    for (std::size_t i = 0; i < current.parts.size(); ++i) {
      const auto fallback = take_value(defaults, current.parts[i]);
      const auto at = counterpart(current, i, saved);
      if (at == fields.size()) out += fallback;
      else convert(fields[at], saved.parts[at], current.parts[i], *type.fields[i].type, out);
    }
  }
}

}  // namespace

std::string saved_shape_of(const TypeInfo& type) {
  std::string bytes;
  write_shape(bytes, shape_of(type));
  return bytes;
}

std::string shape_text(std::string_view saved_shape) { return text_of(read_shape(saved_shape)); }

Migration::Migration(std::string_view saved_shape, const TypeInfo& type, std::string_view subject)
    : saved_{read_shape(saved_shape)}, current_{shape_of(type)}, type_{&type} {
  if (!fits(saved_, current_)) {
    throw Error{
        fmt::format("the type of {} changed: it was saved as {} and is now {}. A record may gain fields, but not lose "
                    "or retype them.",
                    subject, text_of(saved_), text_of(current_))};
  }
}

void Migration::apply(std::string_view& in, std::string& out) const { convert(in, saved_, current_, *type_, out); }

}  // namespace weir::detail
