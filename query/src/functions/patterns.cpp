#include <fmt/format.h>

#include <charconv>

#include "formats/src/text.hpp"
#include "function.hpp"
#include "query/src/types/regex.hpp"
#include "query/src/types/unicode.hpp"

namespace weir::detail::query {
namespace {

using Subject = std::string_view;

/// The pattern of LIKE or SIMILAR TO as a regular expression. `kept` are the signs that mean the same in both.
std::string as_regex(Subject pattern, Subject escape, Subject kept) {
  if (count_characters(escape) > 1) throw ValueError{"an ESCAPE is one character"};
  std::string regex = "(?s)\\A(?:";
  bool escaped = false;
  for (const Subject character : characters_of(pattern)) {
    const bool plain = std::exchange(escaped, !escaped && character == escape);
    if (escaped) continue;
    if (!plain && (character == "%" || character == "_")) regex += character == "%" ? ".*" : ".";
    else if (std::ispunct(static_cast<unsigned char>(character[0])) == 0 || (!plain && kept.find(character) != npos))
      regex += character;
    else regex.append("\\").append(character);
  }
  if (escaped) throw ValueError{"the pattern " + quote(pattern) + " ends with its escape character"};
  return regex + ")\\z";
}

Expr matches_pattern(Call& call) {
  call.default_to(2, std::string{}, DataType::string());
  const Subject kept = call.function.name == "LIKE" ? "" : "[]()|^-+*?{},:";
  const Expr regex = call.of("$AS_REGEX", {call.arguments[1], call.arguments[2], text_constant(std::string{kept})});
  call.arguments = {call.arguments[0], regex};
  return call.typed(
      [last = LastMade<Regex>{}](Subject text, Subject pattern) mutable { return last.of(pattern).search(text); });
}

/// A constant that is no regular expression is a mistake in the script. One in the data gives NULL, as in Flink.
class RegexOfRow {
public:
  explicit RegexOfRow(const Call& call) {
    if (is_constant(call.arguments[1]) && call.type(1).holds_characters() && !call.arguments[1]->value.is_null())
      last_.of(call.arguments[1]->value.text());
  }

  Regex* operator()(Subject pattern) {
    try {
      return &last_.of(pattern);
    } catch (const ValueError& error) {
      if (!std::exchange(warned_, true)) log(LogLevel::warning, error.cause + ". As in Flink, the result is NULL.");
      return nullptr;
    }
  }

private:
  LastMade<Regex> last_;
  bool warned_ = false;
};

/// For `compute(regex, text, more...)`, which gives an optional.
template <class... More, class Compute>
Expr with_regex(Call& call, Compute compute) {
  return call.typed([regex_of = RegexOfRow{call}, compute](Subject text, Subject pattern, More... more) mutable {
    Regex* const regex = regex_of(pattern);
    return regex != nullptr ? compute(*regex, text, more...) : std::nullopt;
  });
}

/// As Java's `split`: empty parts at the end are dropped, unless there is a limit.
std::vector<Subject> split_by(Regex& separator, Subject text, std::size_t most = SIZE_MAX) {
  std::vector<Subject> parts;
  const char* start = text.data();
  for (bool found = separator.search(text); found && parts.size() + 1 < most; found = separator.search_on()) {
    parts.emplace_back(start, separator.group(0)->data());
    start = separator.group(0)->end();
  }
  parts.emplace_back(start, text.end());
  while (most == SIZE_MAX && !text.empty() && !parts.empty() && parts.back().empty()) parts.pop_back();
  return parts;
}

Expr text_to_map(Call& call) {
  call.default_to(1, std::string{","}, DataType::string());
  call.default_to(2, std::string{"="}, DataType::string());
  auto split = [between = LastMade<Regex>{}, within = LastMade<Regex>{}](Subject text, Subject of_pairs,
                                                                         Subject in_pair) mutable -> Value {
    std::map<std::string, Value> entries;
    for (const Subject pair : text.empty() ? std::vector<Subject>{} : split_by(between.of(of_pairs), text)) {
      const auto parts = split_by(within.of(in_pair), pair, 2);
      entries[std::string{parts[0]}] = parts.size() > 1 ? std::string{parts[1]} : Value{};
    }
    Value::List map;
    for (auto& [key, value] : entries) map.emplace_back(Value::List{key, std::move(value)});
    return map;
  };
  return call.typed(split, DataType::map(DataType::string(), DataType::string()));
}

Expr parse_url(Call& call) {
  const bool keyed = call.size() == 3;
  call.default_to(2, std::string{}, DataType::string());
  Regex parts{
      R"(^((?i)https?|ftp|file|jar|mailto):(?://((?:([^/?#@]*)@)?(\[[^\]]*\]|[^/?#:]*)(?::\d*)?)(?=[/?#]|$))?(([^?#]*)(?:\?([^#]*))?)(?:#(.*))?$)"};
  return call.typed([parts, keyed](Subject url, Subject part, Subject key) mutable -> std::optional<Subject> {
    constexpr std::array<Subject, 8> names{"PROTOCOL", "AUTHORITY", "USERINFO", "HOST", "FILE", "PATH", "QUERY", "REF"};
    if (!parts.search(url)) return std::nullopt;
    const auto found = parts.group(static_cast<std::size_t>(std::ranges::find(names, part) - names.begin()) + 1);
    if (!keyed || !found) return found;
    for (Subject rest = part == "QUERY" ? *found : ""; !rest.empty();
         rest.remove_prefix(std::min(rest.find('&'), rest.size() - 1) + 1)) {
      const Subject pair = rest.substr(0, rest.find('&'));
      if (pair.starts_with(key) && pair.substr(key.size()).starts_with('=')) return pair.substr(key.size() + 1);
    }
    return std::nullopt;
  });
}

std::string url_encoded(Subject text) {
  std::string encoded;
  for (const char byte : text) {
    if (std::isalnum(static_cast<unsigned char>(byte)) != 0 || Subject{".-*_"}.find(byte) != npos) encoded += byte;
    else encoded += byte == ' ' ? "+" : fmt::format("%{:02X}", static_cast<unsigned char>(byte));
  }
  return encoded;
}

std::optional<std::string> url_decoded(Subject text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at] == '+' ? ' ' : text[at]);
    if (byte == '%') {
      const Subject digits = text.substr(at + 1, 2);
      if (digits.size() < 2 || std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end())
        return std::nullopt;
      at += 2;
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

void add_regex_functions(FunctionTable& table) {
  table.add("REGEXP", "text, regex", "Whether any part of it matches", [](Call& call) {
    const Expr found = with_regex(call, [](Regex& regex, Subject text) { return std::optional{regex.search(text)}; });
    // In Flink an empty expression matches nothing.
    return call.of("IF", {call.of("=", {call.arguments[1], text_constant("")}), call.of("<>", {found, found}), found});
  });
  table.add("REGEXP_EXTRACT REGEXP_SUBSTR", "text, regex[, group]", "The first match, or a group of it",
            [](Call& call) {
              call.default_to(2, 0, DataType::integer());
              return with_regex<std::int64_t>(call, [](Regex& regex, Subject text, std::int64_t group) {
                return regex.search(text) ? regex.group(static_cast<std::size_t>(group)) : std::nullopt;
              });
            });
  table.add("REGEXP_EXTRACT_ALL", "text, regex[, group]", "An array with a group of each match, the first by default",
            [](Call& call) {
              call.default_to(2, 1, DataType::integer());
              return with_regex<std::int64_t>(call, [](Regex& regex, Subject text, std::int64_t group) {
                std::optional<std::vector<std::optional<Subject>>> all;
                if (static_cast<std::size_t>(group) <= regex.groups()) all.emplace();
                for (bool found = all && regex.search(text); found; found = regex.search_on())
                  all->push_back(regex.group(static_cast<std::size_t>(group)));
                return all;
              });
            });
  table.add("REGEXP_COUNT", "text, regex", "How many matches there are", [](Call& call) {
    return with_regex(call, [](Regex& regex, Subject text) {
      std::int32_t count = 0;
      for (bool found = regex.search(text); found; found = regex.search_on()) ++count;
      return std::optional{count};
    });
  });
  table.add("REGEXP_INSTR", "text, regex", "Where the first match is, counted from 1, or 0", [](Call& call) {
    return with_regex(call, [](Regex& regex, Subject text) {
      return std::optional{regex.search(text)
                               ? static_cast<std::int32_t>(count_characters({text.data(), regex.group(0)->data()})) + 1
                               : 0};
    });
  });
  table.add("REGEXP_REPLACE", "text, regex, replacement", "Replaces each match. `$1` in the replacement is plain text.",
            [](Call& call) {
              return with_regex<Subject>(call, [](Regex& regex, Subject text, Subject replacement) {
                const auto between = split_by(regex, text, SIZE_MAX - 1);
                check_made_length(Int128{std::ssize(between) - 1} * std::ssize(replacement));
                return std::optional{fmt::to_string(fmt::join(between, replacement))};
              });
            });
}

}  // namespace

void add_patterns(FunctionTable& table) {
  add_regex_functions(table);
  table.add_typed("$AS_REGEX", "pattern, escape, kept", "", as_regex);
  table.add("LIKE", "text, pattern[, escape]", "", matches_pattern);
  table.add("SIMILAR TO", "text, pattern[, escape]", "", matches_pattern);
  table.add("STR_TO_MAP", "text[, between, within]",
            "A map of pairs like `a=1,b=2`. The separators are regular expressions.", text_to_map);
  table.add(
      "PARSE_URL", "url, part[, key]",
      "Its 'PROTOCOL', 'AUTHORITY', 'USERINFO', 'HOST', 'FILE', 'PATH', 'QUERY' or 'REF', or one key of its query",
      parse_url);
  table.add_typed("URL_ENCODE", "text", "As a form encodes it", url_encoded);
  table.add_typed("URL_DECODE", "text", "The text that `URL_ENCODE` was given, or NULL", url_decoded);
}

}  // namespace weir::detail::query
