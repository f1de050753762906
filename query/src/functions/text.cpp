#include "formats/src/text.hpp"

#include <fmt/format.h>

#include "function.hpp"
#include "query/src/types/conversions.hpp"
#include "query/src/types/unicode.hpp"

namespace weir::detail::query {
namespace {

using View = std::string_view;

std::optional<View> substring(View text, std::int64_t start, std::int64_t length) {
  if (length < 0) return std::nullopt;
  const std::int64_t skipped = start > 0 ? start - 1 : start == 0 ? 0 : count_characters(text) + start;
  return skipped < 0 ? View{} : first_characters(text.substr(character_offset(text, skipped)), length);
}

View trimmed(View text, View characters, bool leading, bool trailing) {
  const auto unwanted = [&](View character) { return !character.empty() && characters.find(character) != npos; };
  while (leading && unwanted(first_characters(text, 1))) text.remove_prefix(character_offset(text, 1));
  while (trailing && !text.empty()) {
    std::size_t last = text.size() - 1;
    while (last > 0 && (text[last] & 0xC0) == 0x80) --last;
    if (!unwanted(text.substr(last))) break;
    text = text.substr(0, last);
  }
  return text;
}

template <bool Leading, bool Trailing>
Expr trim_ends(Call& call) {
  call.default_to(1, std::string{" "}, DataType::string());
  return call.typed([](View text, View characters) { return trimmed(text, characters, Leading, Trailing); });
}

std::string repeated(View text, std::int64_t times) {
  check_made_length(Int128{times} * std::ssize(text));
  std::string all;
  for (; times > 0 && !text.empty(); --times) all += text;
  return all;
}

std::optional<std::string> padded(View text, std::int64_t length, View pad, bool left) {
  if (length < 0 || pad.empty()) return std::nullopt;
  const std::string kept{first_characters(text, length)};
  const std::int64_t missing = length - count_characters(kept);
  const std::int64_t pad_length = std::max<std::int64_t>(count_characters(pad), 1);
  const std::string filling = repeated(pad, missing / pad_length).append(first_characters(pad, missing % pad_length));
  return left ? filling + kept : kept + filling;
}

std::int32_t position_of(View part, View text, std::int64_t start) {
  if (part.empty()) return 1;
  const std::size_t found = text.find(part, character_offset(text, saturating_add(start, -1)));
  return found == npos ? 0 : static_cast<std::int32_t>(count_characters(text.substr(0, found))) + 1;
}

/// An empty separator cuts between all characters.
std::vector<View> split_at(View text, View separator) {
  if (separator.empty()) return characters_of(text);
  std::vector<View> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != npos; text.remove_prefix(end + separator.size()))
    parts.push_back(text.substr(0, end));
  parts.push_back(text);
  return parts;
}

std::optional<View> split_index(View text, View separator, std::int64_t index) {
  if (text.empty() || index < 0) return std::nullopt;
  if (separator.empty()) separator = " ";
  const auto find_separator = [&] { return separator.size() == 1 ? text.find(separator[0]) : text.find(separator); };
  for (; index > 0; --index) {
    const std::size_t end = find_separator();
    if (end == npos) return std::nullopt;
    text.remove_prefix(end + separator.size());
  }
  return text.substr(0, find_separator());
}

/// The result is `text` itself, or in `room`.
View replaced(View text, View part, View replacement, std::string& room) {
  room.clear();
  if (part.empty()) {
    check_made_length(Int128{count_characters(text)} * std::ssize(replacement));
    for (const View character : characters_of(text)) room.append(replacement).append(character);
    return room.append(replacement);
  }
  const auto find_part = [&] { return part.size() == 1 ? text.find(part[0]) : text.find(part); };
  Int128 added = 0;
  std::size_t end = find_part();
  if (end == npos) return text;
  for (; end != npos; end = find_part()) {
    check_made_length(added += std::ssize(replacement));
    room.append(text.substr(0, end)).append(replacement);
    text.remove_prefix(end + part.size());
  }
  return room.append(text);
}

std::string translated(View text, View from, View to) {
  const auto targets = characters_of(to);
  std::string result;
  for (const View character : characters_of(text)) {
    const auto place = static_cast<std::size_t>(position_of(character, from, 1));
    result += place == 0 ? character : place <= targets.size() ? targets[place - 1] : "";
  }
  return result;
}

std::string overlaid(View text, View insert, std::int64_t start, std::int64_t length) {
  const std::int64_t size = count_characters(text);
  if (start <= 0 || start > size) return std::string{text};
  const bool keeps_end = length > 0 && saturating_add(start, length) <= size;
  return std::string{first_characters(text, start - 1)}.append(insert).append(
      keeps_end ? text.substr(character_offset(text, start - 1 + length)) : "");
}

std::string with_initial_capitals(View text) {
  std::string result;
  bool in_word = false;
  for (const char letter : text) {
    const bool part_of_word = (letter & 0x80) == 0 && std::isalnum(letter) != 0;
    result += !part_of_word ? letter : static_cast<char>(in_word ? std::tolower(letter) : std::toupper(letter));
    in_word = part_of_word;
  }
  return result;
}

Expr concatenate(Call& call) {
  std::int64_t length = 0;
  for (std::size_t i = 0; i < call.size(); ++i) {
    if (call.function.name == "||" && !call.type(i).is_nested() && call.type(i).layout() != Layout::text)
      call.convert(i, DataType::string());
    call.coerce(i, DataType::string());
    length = std::min<std::int64_t>(length + call.type(i).length(), DataType::longest);
  }
  const DataType type = is_binary(call.type(0)) ? DataType::bytes() : DataType::varchar(static_cast<int>(length));
  return call.with_kernel(type, [joined = std::string{}](KernelCall& rows) mutable {
    for_rows_without_nulls(rows, [&](std::size_t row) -> View {
      joined.clear();
      for (const Values& part : rows.arguments) joined += read_as<View>(part, row);
      return joined;
    });
  });
}

Expr concatenate_with_separator(Call& call) {
  for (std::size_t i = 0; i < call.size(); ++i) call.coerce(i, DataType::string());
  const auto join = [](const Value::List& values) -> Value {
    if (values[0].is_null()) return {};
    std::vector<View> parts;
    for (const Value& value : std::span{values}.subspan(1)) {
      if (!value.is_null()) parts.emplace_back(value.text());
    }
    return fmt::to_string(fmt::join(parts, values[0].text()));
  };
  return call.by_values(DataType::string(), join, OnNull::call);
}

/// For a test that is FALSE for NULL.
template <class Test>
ScalarFunction::Bind text_test(Test test) {
  return [test](Call& call) {
    if (is_numeric(call.type(0))) call.convert(0, DataType::string());
    return call.of("IS TRUE", {call.typed([test](View text) { return !text.empty() && test(text); })});
  };
}

bool spells_a_number(View text) {
  try {
    text_to_real(text, DataType::float64());
    return true;
  } catch (const ValueError&) {
    return false;
  }
}

void add_text_parts(FunctionTable& table) {
  table.add("SUBSTRING SUBSTR", "text, start[, length]", "Counts from 1, or from the end if `start` is negative",
            [](Call& call) {
              call.default_to(2, max_time, DataType::bigint());
              return call.typed(substring);
            });
  table.add_typed("LEFT", "text, count", "Its first characters",
                  [](View text, std::int64_t count) { return first_characters(text, count); });
  table.add_typed("RIGHT", "text, count", "Its last characters", [](View text, std::int64_t count) {
    return text.substr(character_offset(text, count_characters(text) - std::max<std::int64_t>(count, 0)));
  });
  table.add("TRIM", "text[, characters, side]", "Written `TRIM([BOTH, LEADING or TRAILING] [characters] FROM text)`",
            [](Call& call) {
              return call.typed([](View text, View characters, View side) {
                return trimmed(text, characters, side != "TRAILING", side != "LEADING");
              });
            });
  table.add("BTRIM", "text[, characters]", "Without spaces, or those characters, at either end", trim_ends<true, true>);
  table.add("LTRIM", "text[, characters]", "As `BTRIM`, at its start alone", trim_ends<true, false>);
  table.add("RTRIM", "text[, characters]", "As `BTRIM`, at its end alone", trim_ends<false, true>);
  table.add_typed("SPLIT", "text, separator", "An array of its parts", [](View text, View separator) {
    return text.empty() ? std::vector<View>{} : split_at(text, separator);
  });
  table.add_typed("SPLIT_INDEX", "text, separator, index", "One of its parts, counted from 0", split_index);
  table.add("POSITION LOCATE", "part, text[, start]", "Where the part is, counted from 1, or 0", [](Call& call) {
    call.default_to(2, 1, DataType::integer());
    return call.typed(position_of);
  });
  table.add_typed("INSTR", "text, part", "As POSITION",
                  [](View text, View part) { return position_of(part, text, 1); });
  table.add_typed("STARTSWITH", "text, start", "Whether it starts so",
                  [](View text, View start) { return text.starts_with(start); });
  table.add_typed("ENDSWITH", "text, end", "Whether it ends so",
                  [](View text, View end) { return text.ends_with(end); });
}

}  // namespace

void add_text(FunctionTable& table) {
  add_text_parts(table);
  table.add("||", "a, b", "", concatenate);
  table.add("CONCAT", "text...", "All joined, or NULL if any is NULL", concatenate);
  table.add("CONCAT_WS", "separator, text...", "Those that are not NULL, joined", concatenate_with_separator);
  table.add_typed("UPPER", "text", "In capitals", upper_case);
  table.add_typed("LOWER", "text", "In small letters", lower_case);
  table.add_typed("INITCAP", "text", "Each word with a capital, and then small letters", with_initial_capitals);
  table.add_typed("CHAR_LENGTH CHARACTER_LENGTH", "text", "How many characters it has",
                  [](View text) { return static_cast<std::int32_t>(count_characters(text)); });
  table.add_typed("REVERSE", "text", "Its characters from the last to the first", [](View text) {
    const auto characters = characters_of(text);
    return fmt::to_string(fmt::join(characters.rbegin(), characters.rend(), ""));
  });
  table.add_typed("REPEAT", "text, times", "So many copies", repeated);
  table.add_typed("LPAD", "text, length, pad", "Filled at its start, or cut, to that length",
                  [](View text, std::int64_t length, View pad) { return padded(text, length, pad, /*left=*/true); });
  table.add_typed("RPAD", "text, length, pad", "As `LPAD`, at its end",
                  [](View text, std::int64_t length, View pad) { return padded(text, length, pad, /*left=*/false); });
  table.add_typed("REPLACE", "text, part, replacement", "Replaces each occurrence",
                  [room = std::string{}](View text, View part, View replacement) mutable {
                    return replaced(text, part, replacement, room);
                  });
  table.add("TRANSLATE", "text, from, to", "Replaces each character of `from` with the one at its place in `to`",
            [](Call& call) {
              for (const std::size_t i : {1, 2})
                call.arguments[i] = call.of("COALESCE", {call.arguments[i], text_constant("")});
              return call.typed(translated);
            });
  table.add("OVERLAY", "text, insert, start[, length]",
            "Written `OVERLAY(text PLACING insert FROM start [FOR length])`", [](Call& call) {
              if (call.size() == 3) call.arguments.push_back(call.of("CHAR_LENGTH", {call.arguments[1]}));
              return call.typed(overlaid);
            });
  table.add("ELT", "index, value...", "The value at that place, counted from 1", [](Call& call) {
    call.coerce(0, DataType::bigint());
    for (std::size_t i = 1; i < call.size(); ++i) call.coerce(i, DataType::string());
    const auto pick = [](const Value::List& values) {
      const bool there = !values[0].is_null() && values[0].integer() >= 1 && values[0].integer() < std::ssize(values);
      return there ? values[static_cast<std::size_t>(values[0].integer())] : Value{};
    };
    return call.by_values(DataType::string(), pick, OnNull::call);
  });
  table.add("IS_DIGIT", "text", "Whether it has only digits",
            text_test([](View text) { return std::ranges::all_of(text, is_digit); }));
  table.add("IS_DECIMAL", "text", "Whether it is a number", text_test(spells_a_number));
  table.add("IS_ALPHA", "text", "Whether it has only letters", text_test([](View text) {
              return std::ranges::all_of(text, [](char c) { return (c & 0x80) != 0 || std::isalpha(c) != 0; });
            }));
}

}  // namespace weir::detail::query
