#include "json_parser.hpp"

#include <fmt/format.h>

#include "decoder.hpp"
#include "json_text.hpp"
#include "text.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

using simdjson::dom::element;

static_assert(text_padding >= simdjson::SIMDJSON_PADDING);

enum class NameMatch : std::uint8_t { exact, any_case };

std::optional<element> find_matching_field(simdjson::dom::object object, std::string_view name, NameMatch match) {
  const auto matches = [match](std::string_view key, std::string_view wanted) {
    return match == NameMatch::any_case ? same_name(key, wanted) : key == wanted;
  };
  for (const auto field : object) {
    if (matches(field.key, name)) return field.value;
  }
  std::optional<element> null_on_the_way;
  for (auto dot = name.find('.'); dot != npos; dot = name.find('.', dot + 1)) {
    for (const auto outer : object) {
      if (!matches(outer.key, name.substr(0, dot))) continue;
      const auto found = outer.value.is_object()
                             ? find_matching_field(simdjson::dom::object{outer.value}, name.substr(dot + 1), match)
                             : std::nullopt;
      if (found && !found->is_null()) return found;
      if (found || outer.value.is_null()) null_on_the_way = found.value_or(outer.value);
    }
  }
  return null_on_the_way;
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
  rewrote_text_ = failure != simdjson::SUCCESS;
  if (rewrote_text_) failure = parser_.parse(quote_what_the_parser_refuses(padded_text)).get(root);
  if (failure != simdjson::SUCCESS) throw ValueError{"the record cannot be read: " + explain(failure, padded_text)};
  last_ = root;
  return root;
}

element JsonParser::parse_marked(std::string_view padded_text, bool all_digits) {
  constexpr bool copy_to_pad = false;
  element root;
  last_.reset();
  rewrote_text_ =
      all_digits || parser_.parse(padded_text.data(), padded_text.size(), copy_to_pad).get(root) != simdjson::SUCCESS;
  if (rewrote_text_) {
    mark_numbers(padded_text, marked_);
    marked_.reserve(marked_.size() + text_padding);
    if (const auto failure = parser_.parse(marked_).get(root); failure != simdjson::SUCCESS)
      throw ValueError{"the record cannot be read: " + explain(failure, padded_text)};
  }
  last_ = root;
  return root;
}

void JsonParser::check_characters(std::string_view text) const {
  if (rewrote_text_ && text.find(broken_character) != npos)
    throw ValueError{"has half a surrogate pair, as when text is cut in the middle of a character"};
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

std::optional<element> find_exact_field(simdjson::dom::object object, std::string_view name) {
  return find_matching_field(object, name, NameMatch::exact);
}

ValueError missing_field(element object, std::string_view name) {
  std::vector<std::string> names;
  add_names(object, "", names);
  return {fmt::format("has no field {}; it has {}", quote(name), names.empty() ? "none" : list_names(names))};
}

ValueError mismatch(std::string_view expected, element value) {
  return {fmt::format("is not {}: {}", expected, quote(unmark_numbers(simdjson::minify(value))))};
}

}  // namespace weir::detail
