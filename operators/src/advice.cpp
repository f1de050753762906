#include "advice.hpp"

#include <fmt/format.h>

namespace weir::detail {
namespace {

struct Spellings {
  std::string cpp, python, flag;
  std::string sql{};
  /// A table without DDL has the flag or argument, and need not turn to SQL.
  bool for_tables = false;

  std::string in(Language language) const {
    switch (language) {
      case Language::cpp: return cpp;
      case Language::python: return python;
      case Language::window_command: return flag;
      case Language::table_flag: return for_tables ? flag : sql;
      case Language::python_table: return for_tables ? python : sql;
      default: return sql;
    }
  }
};

}  // namespace

std::string spell_disorder(Language language, Duration disorder) {
  const Millis length = disorder.count();
  const auto literal = length % 1000 == 0 ? fmt::format("{}s", length / 1000) : fmt::format("{}ms", length);
  const auto text = format_duration(disorder);
  return Spellings{fmt::format("event_time(...).disorder({})", literal), fmt::format("disorder=\"{}\"", text),
                   "--disorder " + text, "A WATERMARK that is behind by " + text, true}
      .in(language);
}

std::string spell_idle(Language language) {
  return Spellings{"event_time(...).idle_after(1min)", "read(..., idle_after=\"1m\")", "--idle 1m",
                   "SET 'table.exec.source.idle-timeout' = '1 min'"}
      .in(language);
}

std::string spell_advance_after(Language language) {
  return Spellings{"event_time(...).advance_after(1min)", "weir.event_time(..., advance_after=\"1m\")",
                   "--advance-after 1m"}
      .in(language);
}

std::string spell_max_future(Language language) {
  return Spellings{"event_time(...).max_future(1h) and rejected()",
                   "weir.event_time(..., max_future=\"1h\") and rejected()", "--max-future 1h and --bad-output"}
      .in(language);
}

std::string spell_time_unit(Language language, std::string_view unit) {
  return Spellings{"time_unit in the source's TextFormat", fmt::format("weir.TextFormat(time_unit=\"{}\")", unit),
                   fmt::format("--time-unit {}", unit), "TO_TIMESTAMP_LTZ on the time in milliseconds", true}
      .in(language);
}

std::string spell_time_format(Language language, std::string_view pattern) {
  return Spellings{fmt::format("time_format = \"{}\" in the source's TextFormat", pattern),
                   fmt::format("weir.TextFormat(time_format=\"{}\")", pattern),
                   fmt::format("--time-format {}", pattern), "TO_TIMESTAMP with a pattern, on the column as a STRING",
                   true}
      .in(language);
}

}  // namespace weir::detail
