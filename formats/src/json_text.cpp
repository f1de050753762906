#include "json_text.hpp"

#include <charconv>
#include <cstdint>

#include "text.hpp"

namespace weir::detail {
namespace {

template <class T>
bool overflows(std::string_view token) {
  T number{};
  const char* const end = token.data() + token.size();
  return std::from_chars(token.data(), end, number) == std::from_chars_result{end, std::errc::result_out_of_range};
}

bool is_long_integer(std::string_view token) {
  if (token.starts_with('0') || token.starts_with("-0")) return false;
  return token.starts_with('-') ? overflows<std::int64_t>(token) : overflows<std::uint64_t>(token);
}

/// Of the string, bare word or other character that `json` starts with.
std::size_t token_length(std::string_view json) {
  if (json.front() != '"') return std::max<std::size_t>(json.find_first_of("\",:[]{} \t\r\n"), 1);
  std::size_t last = 1;
  while (last < json.size() && json[last] != '"') last += json[last] == '\\' ? 2 : 1;
  return last + 1;
}

bool is_not_finite(std::string_view token) { return token == "NaN" || token == "Infinity" || token == "-Infinity"; }

bool is_fraction(std::string_view token) { return is_json_number(token) && token.find_first_of(".eE") != npos; }

/// The code of an escape like \ud83d at the start of `text`, or 0.
unsigned escaped_code(std::string_view text) {
  unsigned code = 0;
  if (text.size() >= 6 && text.starts_with("\\u")) std::from_chars(text.data() + 2, text.data() + 6, code, 16);
  return code;
}

void append_mended_string(std::string_view token, std::string& out) {
  constexpr std::size_t escape_length = 6;
  const auto is_first_half = [](unsigned code) { return code >= 0xd800 && code < 0xdc00; };
  const auto is_second_half = [](unsigned code) { return code >= 0xdc00 && code < 0xe000; };
  for (auto at = token.find('\\'); at != npos; at = token.find('\\')) {
    const unsigned code = escaped_code(token.substr(at));
    const bool pair = is_first_half(code) && is_second_half(escaped_code(token.substr(at + escape_length)));
    const bool half = !pair && (is_first_half(code) || is_second_half(code));
    const std::size_t length = pair ? 2 * escape_length : half ? escape_length : 2;
    out.append(token.substr(0, at)).append(half ? broken_character : token.substr(at, length));
    token.remove_prefix(std::min(at + length, token.size()));
  }
  out.append(token);
}

/// Puts quotes and `mark` around each value that is `wanted`, and mends the strings.
template <class Wanted>
void quote_values(std::string_view json, std::string_view mark, std::string& quoted, Wanted wanted) {
  quoted.clear();
  while (!json.empty()) {
    const auto token = json.substr(0, token_length(json));
    json.remove_prefix(token.size());
    const auto names_a_field = [&] {
      const auto next = json.find_first_not_of(" \t\r\n");
      return next != npos && json[next] == ':';
    };
    if (token.front() == '"') append_mended_string(token, quoted);
    else if (token.size() > 1 && wanted(token) && !names_a_field())
      quoted.append(1, '"').append(mark).append(token).append(1, '"');
    else quoted.append(token);
  }
}

/// Of the object that `text` starts with; npos if it does not end.
std::size_t object_length(std::string_view text) {
  std::size_t depth = 0;
  for (std::size_t at = 0; at < text.size(); at += text[at] == '"' ? token_length(text.substr(at)) : 1) {
    if (text[at] == '{') ++depth;
    if (text[at] == '}') --depth;
    if (depth == 0) return at + 1;
  }
  return npos;
}

}  // namespace

bool is_json_number(std::string_view text) {
  const auto skip = [&](std::string_view characters) {
    const bool found = !text.empty() && characters.find(text.front()) != npos;
    if (found) text.remove_prefix(1);
    return found;
  };
  const auto skip_digits = [&] {
    const auto count = static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
    text.remove_prefix(count);
    return count > 0;
  };
  skip("-");
  if (!skip("0") && !skip_digits()) return false;
  if (skip(".") && !skip_digits()) return false;
  if (!skip("eE")) return text.empty();
  skip("+-");
  return skip_digits() && text.empty();
}

std::string quote_what_the_parser_refuses(std::string_view json) {
  std::string quoted;
  quote_values(json, "", quoted, [](std::string_view token) { return is_long_integer(token) || is_not_finite(token); });
  return quoted;
}

void mark_numbers(std::string_view json, std::string& marked) {
  quote_values(json, number_mark, marked, [](std::string_view token) {
    return is_fraction(token) || is_long_integer(token) || is_not_finite(token);
  });
}

std::string unmark_numbers(std::string json) {
  const std::string opening = '"' + std::string{number_mark};
  if (json.find(opening) == npos) return json;
  std::string plain;
  std::string_view rest = json;
  for (auto at = rest.find(opening); at != npos; at = rest.find(opening)) {
    const auto start = at + opening.size();
    const auto number = rest.substr(start, rest.find('"', start) - start);
    plain.append(rest.substr(0, at)).append(is_json_number(number) ? number : "null");
    rest.remove_prefix(std::min(start + number.size() + 1, rest.size()));
  }
  return plain.append(rest);
}

std::vector<std::string_view> split_glued_objects(std::string_view text) {
  std::vector<std::string_view> objects;
  for (text = trim(text); text.starts_with('{'); text = trim(text.substr(objects.back().size())))
    objects.push_back(text.substr(0, object_length(text)));
  if (!text.empty() && objects.size() > 1) objects.push_back(text);
  if (objects.size() < 2) objects.clear();
  return objects;
}

std::size_t glued_objects_length(std::string_view text) {
  const auto objects = split_glued_objects(text);
  return objects.empty() ? 0 : static_cast<std::size_t>(objects.back().data() - text.data());
}

std::optional<std::vector<std::string_view>> split_array_of_objects(std::string_view text) {
  text = trim(text);
  if (!text.starts_with('[') || !text.ends_with(']')) return std::nullopt;
  std::vector<std::string_view> objects;
  for (text = trim(text.substr(1, text.size() - 2)); !text.empty(); text = trim(text.substr(objects.back().size()))) {
    if (!objects.empty() && !text.starts_with(',')) return std::nullopt;
    if (!objects.empty()) text = trim(text.substr(1));
    if (!text.starts_with('{')) return std::nullopt;
    objects.push_back(text.substr(0, object_length(text)));
  }
  return objects;
}

void quote_fractions(std::string_view json, std::string& quoted) { quote_values(json, "", quoted, is_fraction); }

}  // namespace weir::detail
