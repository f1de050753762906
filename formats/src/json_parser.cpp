#include "json_parser.hpp"

#include <fmt/format.h>

#include "decoder.hpp"
#include "json_long_integers.hpp"
#include "text.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

using simdjson::dom::element;

static_assert(text_padding >= simdjson::SIMDJSON_PADDING);

enum class NameMatch : std::uint8_t { exact, any_case };

std::optional<element> find_matching_field(simdjson::dom::object object, std::string_view name, NameMatch match) {
  for (const auto field : object) {
    if (match == NameMatch::any_case ? same_name(field.key, name) : field.key == name) return field.value;
  }
  for (auto dot = name.find('.'); dot != npos; dot = name.find('.', dot + 1)) {
    const auto outer = find_matching_field(object, name.substr(0, dot), match);
    if (outer && outer->is_null()) return outer;
    if (outer && outer->is_object())
      return find_matching_field(outer->get_object().value_unsafe(), name.substr(dot + 1), match);
  }
  return std::nullopt;
}

void add_names(element value, const std::string& prefix, std::vector<std::string>& names) {
  if (!value.is_object()) return;
  for (const auto field : simdjson::dom::object{value}) {
    if (field.value.is_object()) add_names(field.value, prefix + std::string{field.key} + '.', names);
    else names.push_back(prefix + std::string{field.key});
  }
}

std::string explain(simdjson::error_code error, std::string_view text) {
  if (error == simdjson::UTF8_ERROR) return "it is not valid UTF-8";
  if (error == simdjson::DEPTH_ERROR)
    return fmt::format("it is nested more than {} deep, which is the limit", deepest_json);
  if (error == simdjson::NUMBER_ERROR) return "a number in it is malformed, or too large for a double";
  // Python's json module writes these unless it is told not to.
  for (const std::string_view word : {":NaN", ": NaN", ":Infinity", ": Infinity", ":-Infinity", ": -Infinity"}) {
    if (text.find(word) != std::string_view::npos) return "JSON has no NaN or Infinity. Write null instead";
  }
  return "it is not one whole, valid JSON value: " + quote(trim(text));
}

}  // namespace

JsonParser::JsonParser() {
  if (parser_.allocate(4096, deepest_json + 1) != simdjson::SUCCESS) throw std::bad_alloc{};
}

element JsonParser::parse(std::string_view padded_text) {
  constexpr bool copy_to_pad = false;
  element root;
  last_.reset();
  auto failure = parser_.parse(padded_text.data(), padded_text.size(), copy_to_pad).get(root);
  has_long_integers_ = failure == simdjson::NUMBER_ERROR;
  if (has_long_integers_) failure = parser_.parse(quote_long_integers(padded_text)).get(root);
  if (failure != simdjson::SUCCESS) throw ValueError{"the record cannot be read: " + explain(failure, padded_text)};
  last_ = root;
  return root;
}

std::vector<std::string> JsonParser::last_names() const {
  std::vector<std::string> names;
  if (last_) add_names(*last_, "", names);
  return names;
}

std::optional<element> find_field(simdjson::dom::object object, std::string_view name) {
  const auto exact = find_matching_field(object, name, NameMatch::exact);
  return exact ? exact : find_matching_field(object, name, NameMatch::any_case);
}

ValueError missing_field(element object, std::string_view name) {
  std::vector<std::string> names;
  add_names(object, "", names);
  return {fmt::format("has no field {}; it has {}", quote(name), names.empty() ? "none" : list_names(names))};
}

ValueError mismatch(std::string_view expected, element value) {
  return {fmt::format("is not {}: {}", expected, quote(simdjson::minify(value)))};
}

}  // namespace weir::detail
