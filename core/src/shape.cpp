#include "shape.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr int deepest_shape = 64;

void write_shape(std::string& out, const Shape& shape) {
  encode(out, std::tie(shape.kind, shape.width, shape.name));
  put_length(out, shape.parts.size() + shape.enumerators.size());
  for (const auto& part : shape.parts) write_shape(out, part);
  for (const auto& enumerator : shape.enumerators) encode(out, std::pair{Kind::enumerator, enumerator});
}

Shape read_shape(std::string_view& in, int depth) {
  if (depth > deepest_shape) throw_damaged_bytes();
  Shape shape;
  auto head = std::tie(shape.kind, shape.width, shape.name);
  decode(in, head);
  for (auto left = take_count(in); left > 0; --left) {
    if (in.starts_with(static_cast<char>(Kind::enumerator))) {
      in.remove_prefix(1);
      decode(in, shape.enumerators.emplace_back());
    } else {
      shape.parts.push_back(read_shape(in, depth + 1));
    }
  }
  if (shape.repeats() && shape.parts.size() != 1) throw_damaged_bytes();
  if (shape.kind == Kind::paged && shape.parts.empty()) throw_damaged_bytes();
  return shape;
}

bool skip_text(std::string_view& in, std::string_view text) {
  if (!in.starts_with(text)) return false;
  in.remove_prefix(text.size());
  return true;
}

Shape parse_shape(std::string_view& in, int depth);

Shape parse_parts(Kind kind, std::string_view& in, std::string_view closing, int depth) {
  Shape shape{.kind = kind};
  while (!skip_text(in, closing)) {
    skip_text(in, ", ");
    const std::string_view name = kind == Kind::record ? take_bytes(in, in.find(": ")) : "";
    skip_text(in, ": ");
    shape.parts.emplace_back(parse_shape(in, depth + 1)).name = name;
  }
  if (shape.repeats() && shape.parts.size() != 1) throw_damaged_bytes();
  return shape;
}

template <class... Types>
Shape parse_one_of(std::string_view& in) {
  for (const Shape& shape : {Shape::of(type_info<Types>())...}) {
    if (skip_text(in, shape.text())) return shape;
  }
  throw_damaged_bytes();
}

Shape parse_shape(std::string_view& in, int depth) {
  if (depth > deepest_shape) throw_damaged_bytes();
  Shape shape;
  if (skip_text(in, "{")) shape = parse_parts(Kind::record, in, "}", depth);
  else if (skip_text(in, "(")) shape = parse_parts(Kind::tuple, in, ")", depth);
  else if (skip_text(in, "[")) shape = parse_parts(Kind::list, in, "]", depth);
  else if (skip_text(in, "map(")) shape = {.kind = Kind::map, .parts = {parse_parts(Kind::tuple, in, ")", depth)}};
  else {
    shape =
        parse_one_of<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t, std::uint16_t,
                     std::uint32_t, std::uint64_t, float, double, std::string, Timestamp, Duration, Number, Json>(in);
  }
  while (skip_text(in, "?")) shape = {.kind = Kind::optional, .parts = {shape}};
  return shape;
}

}  // namespace

Shape Shape::of(const TypeInfo& type, std::string_view name) {
  Shape shape{.kind = type.kind, .width = type.width, .name = std::string{name}};
  if (type.element != nullptr) shape.parts.push_back(of(*type.element));
  for (const auto& field : type.fields) shape.parts.push_back(of(*field.type, field.name));
  for (const auto& [label, number] : type.enumerators) shape.enumerators.emplace_back(label, number);
  return shape;
}

Shape Shape::from_bytes(std::string_view bytes) { return read_shape(bytes, 0); }

Shape Shape::take_text(std::string_view& in) { return parse_shape(in, 0); }

std::string Shape::bytes() const {
  std::string out;
  write_shape(out, *this);
  return out;
}

std::string Shape::text() const {
  std::string inner;
  for (const auto& part : parts)
    inner += (inner.empty() ? "" : ", ") + (part.name.empty() ? "" : printable(part.name) + ": ") + part.text();
  switch (kind) {
    case Kind::boolean: return "bool";
    case Kind::signed_integer: return fmt::format("int{}", width * 8);
    case Kind::unsigned_integer: return fmt::format("uint{}", width * 8);
    case Kind::floating: return width == 4 ? "float" : "double";
    case Kind::text: return "string";
    case Kind::time: return "time";
    case Kind::duration: return "duration";
    case Kind::number: return "number";
    case Kind::exact_number: return "exact number";
    case Kind::exact_sum: return "exact sum";
    case Kind::decimal: return "decimal";
    case Kind::json: return "json";
    case Kind::dynamic: return "any";
    case Kind::optional: return inner + '?';
    case Kind::list: return '[' + inner + ']';
    case Kind::map: return "map" + inner;
    case Kind::tuple: return '(' + inner + ')';
    case Kind::record: return '{' + inner + '}';
    case Kind::paged: return parts.at(0).text();
    case Kind::enumerator: break;
  }
  throw_damaged_bytes();
}

std::string_view Shape::take_value(std::string_view& in) const {
  const auto start = in;
  if (kind == Kind::text) {
    take_bytes(in, take_length(in));
  } else if (repeats()) {
    for (auto left = take_count(in); left > 0; --left) parts[0].take_value(in);
  } else if (parts.empty()) {
    take_bytes(in, std::max<std::size_t>(width, 1));
  } else {
    for (const auto& part : parts) part.take_value(in);
  }
  return start.substr(0, start.size() - in.size());
}

std::string saved_shape_of(const TypeInfo& type) { return Shape::of(type).bytes(); }

std::string shape_text(std::string_view saved_shape) { return Shape::from_bytes(saved_shape).text(); }

}  // namespace weir::detail
