#include "spelling_flags.hpp"

#include <sstream>

namespace {

char one_character(const std::string& flag, const std::string& text) {
  if (text.size() > 1) throw weir::UsageError{flag + ": give one character."};
  return text[0];
}

}  // namespace

void SpellingFlags::add_to(weir::CommandLine& command_line) {
  command_line.option("--time-unit", &time_unit_, "Of numeric times: s, ms, us or ns (ms)")
      .option("--time-zone", &time_zone_, "Of times without one, and of weir window's days (UTC)")
      .option("--time-format", &time_format_, "A strptime pattern, such as '%d/%m/%Y %H:%M'")
      .option("--delimiter", &delimiter_, "CSV's separator (default: from the header)")
      .option("--decimal-comma", &decimal_comma_, "1.234,5 is how numbers are written")
      .option("--decimal-point", &decimal_point_, "1,234.5 is how numbers are written")
      .option("--header", &header_, "For CSV without a header: its columns' names, as in time,key,value")
      .option("--no-quotes", &no_quotes_, "Quotes in CSV are just text")
      .option("--escape", &escape_, "CSV's escape character, such as a backslash")
      .option("--comment", &comment_, "CSV lines that start with this character are skipped")
      .option("--encoding", &encoding_, "Of the files, such as windows-1252 or GBK (UTF-8)")
      .option("--null", &nulls_, "Another way to write no value, such as -. May repeat");
}

weir::TextFormat SpellingFlags::format() const {
  const std::array<std::string_view, 4> units{"s", "ms", "us", "ns"};
  const auto* unit = std::ranges::find(units, time_unit_);
  if (unit == units.end())
    throw weir::UsageError{"--time-unit: \"" + weir::printable(time_unit_) + "\" is not a unit. Use s, ms, us or ns."};
  const std::string delimiter = delimiter_ == "tab" || delimiter_ == "\\t" ? "\t" : delimiter_;
  if (delimiter.size() > 1) throw weir::UsageError{"--delimiter: give one character, or the word tab."};
  if (decimal_comma_ && decimal_point_)
    throw weir::UsageError{"--decimal-comma and --decimal-point exclude each other. Give one."};
  weir::TextFormat format{.time_unit = static_cast<weir::TimeUnit>(unit - units.begin()),
                          .time_zone = time_zone_,
                          .time_format = time_format_,
                          .delimiter = delimiter[0],
                          .quote = no_quotes_ ? '\0' : '"',
                          .escape = one_character("--escape", escape_),
                          .comment = one_character("--comment", comment_),
                          .encoding = encoding_,
                          .nulls = nulls_};
  if (decimal_comma_) format.decimal_mark = weir::DecimalMark::comma;
  if (decimal_point_) format.decimal_mark = weir::DecimalMark::point;
  std::istringstream names{header_};
  for (std::string name; std::getline(names >> std::ws, name, ',');) format.header.push_back(name);
  return format;
}
