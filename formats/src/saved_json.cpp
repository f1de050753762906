#include "saved_json.hpp"

#include "core/src/dynamic.hpp"
#include "weir/detail/exact_number.hpp"
#include "weir/detail/exact_sum.hpp"
#include "weir/detail/json.hpp"

namespace weir::detail {
namespace {

template <class T>
T take_saved(std::string_view& in) {
  T value{};
  decode(in, value);
  return value;
}

template <class T>
std::string json_of(const T& value) {
  std::string text;
  write_json(text, type_info<T>(), &value);
  return text;
}

std::string saved_integer(const Shape& shape, std::string_view& in) {
  if (shape.width == 0 || shape.width > sizeof(std::uint64_t)) throw_damaged_bytes();
  std::uint64_t bits = 0;
  take_bytes(in, shape.width).copy(reinterpret_cast<char*>(&bits), shape.width);
  const unsigned unused = 64 - 8U * shape.width;
  const bool is_signed = shape.kind == Kind::signed_integer;
  const std::int64_t value =
      is_signed ? static_cast<std::int64_t>(bits << unused) >> unused : static_cast<std::int64_t>(bits);
  for (const auto& [name, number] : shape.enumerators) {
    if (number == value) return json_of(name);
  }
  return is_signed ? std::to_string(value) : std::to_string(bits);
}

std::string saved_parts(const Shape& shape, std::string_view& in) {
  if (shape.parts.empty()) {
    shape.take_value(in);
    return "null";
  }
  const bool named = shape.kind == Kind::record;
  std::string text;
  for (const Shape& part : shape.parts) {
    text += text.empty() ? "" : ",";
    if (named) text.append(json_of(part.name)).append(":");
    text += saved_json(part, in);
  }
  return named ? '{' + text + '}' : '[' + text + ']';
}

std::string saved_list(const Shape& item, std::string_view& in) {
  std::string text;
  for (auto left = take_count(in); left > 0; --left) text.append(text.empty() ? "" : ",").append(saved_json(item, in));
  return '[' + text + ']';
}

}  // namespace

std::string saved_json(const Shape& shape, std::string_view& in) {
  switch (shape.kind) {
    case Kind::boolean: return json_of(take_saved<bool>(in));
    case Kind::signed_integer:
    case Kind::unsigned_integer: return saved_integer(shape, in);
    case Kind::floating:
      return shape.width == sizeof(float) ? json_of(take_saved<float>(in)) : json_of(take_saved<double>(in));
    case Kind::text: return json_of(take_saved<std::string>(in));
    case Kind::time: return json_of(take_saved<Timestamp>(in));
    case Kind::duration: return json_of(take_saved<Duration>(in));
    case Kind::number: return json_of(take_saved<Number>(in));
    case Kind::json: return json_of(take_saved<Json>(in));
    case Kind::decimal: return json_of(take_saved<Decimal>(in));
    case Kind::exact_number: return json_of(take_saved<ExactNumber>(in));
    case Kind::exact_sum: return json_of(take_saved<ExactSum>(in).value());
    case Kind::dynamic: return json_of(take_saved<Dynamic>(in));
    case Kind::optional: return take_saved<bool>(in) ? saved_json(shape.parts[0], in) : "null";
    case Kind::list:
    case Kind::map: return saved_list(shape.parts[0], in);
    case Kind::paged: {
      std::string last_items = saved_json(shape.parts[0], in);
      take_saved<std::uint64_t>(in);
      return last_items;
    }
    default: return saved_parts(shape, in);
  }
}

}  // namespace weir::detail
