#include "options.hpp"

#include <fmt/format.h>

#include <charconv>
#include <sstream>

#include "core/src/secrets.hpp"
#include "formats/src/text.hpp"

namespace weir::detail::query {
namespace {

std::optional<Millis> unit_length(std::string unit) {
  if (unit.size() > 3 && unit.ends_with('S')) unit.pop_back();
  static const std::map<std::string, Millis> units{
      {"", 1},          {"MS", 1},           {"MILLI", 1},      {"MILLISECOND", 1}, {"S", 1000},
      {"SEC", 1000},    {"SECOND", 1000},    {"M", 60'000},     {"MIN", 60'000},    {"MINUTE", 60'000},
      {"H", 3'600'000}, {"HOUR", 3'600'000}, {"D", 86'400'000}, {"DAY", 86'400'000}};
  return units.contains(unit) ? std::optional{units.at(unit)} : std::nullopt;
}

}  // namespace

OptionReader::OptionReader(OptionMap options, Place owner) : options_{std::move(options)}, owner_{std::move(owner)} {
  for (auto& named : options_) {
    Option& option = named.second;
    option.value = at_place(option.place, [&] { return with_environment(option.value); });
  }
}

Mistake OptionReader::mistake(const std::string& name, std::string_view message) const {
  return {options_.contains(name) ? options_.at(name).place : owner_, message};
}

std::optional<std::string> OptionReader::text(const std::string& name) {
  asked_.insert(name);
  return options_.contains(name) ? std::optional{options_.at(name).value} : std::nullopt;
}

std::string OptionReader::required(const std::string& name) {
  if (auto value = text(name)) return *value;
  throw Mistake{owner_, fmt::format("this table needs the option '{}'.", name)};
}

bool OptionReader::flag(const std::string& name, bool usual) {
  return text(name) ? choice(name, {"true", "false"}) == "true" : usual;
}

std::optional<std::int64_t> OptionReader::number(const std::string& name, std::int64_t least) {
  const auto given = text(name);
  if (!given) return std::nullopt;
  const std::string_view digits = trim(*given);
  std::int64_t value = 0;
  if (std::from_chars(digits.begin(), digits.end(), value) != std::from_chars_result{digits.end(), {}} || value < least)
    throw mistake(name, fmt::format("'{}' must be a whole number{}, and is {}.", printable(name),
                                    least == min_time ? "" : fmt::format(" from {} up", least), quote(*given)));
  return value;
}

std::optional<Duration> OptionReader::duration(const std::string& name) {
  const auto given = text(name);
  if (!given) return std::nullopt;
  const std::string_view spelled = trim(*given);
  std::uint32_t count = 0;
  const auto [rest, error] = std::from_chars(spelled.begin(), spelled.end(), count);
  const auto unit = unit_length(in_capitals(trim({rest, spelled.end()})));
  if (error != std::errc{} || !unit)
    throw mistake(name, fmt::format("'{}' must be a length of time, such as '10 s' or '1 h', and is {}.",
                                    printable(name), quote(*given)));
  return Duration{count * *unit};
}

std::optional<std::uint64_t> OptionReader::byte_count(const std::string& name) {
  const auto given = text(name);
  if (!given) return std::nullopt;
  const std::string_view spelled = trim(*given);
  std::uint32_t count = 0;
  const auto [rest, error] = std::from_chars(spelled.begin(), spelled.end(), count);
  static const std::map<std::string, int> shifts{{"", 0},   {"B", 0},   {"BYTES", 0}, {"K", 10}, {"KB", 10},
                                                 {"M", 20}, {"MB", 20}, {"G", 30},    {"GB", 30}};
  const auto shift = shifts.find(in_capitals(trim({rest, spelled.end()})));
  if (error != std::errc{} || count == 0 || shift == shifts.end())
    throw mistake(name,
                  fmt::format("'{}' must be a size, such as '128MB', and is {}.", printable(name), quote(*given)));
  return std::uint64_t{count} << shift->second;
}

std::string OptionReader::choice(const std::string& name, const std::vector<std::string>& choices) {
  const std::string given = text(name).value_or(choices.front());
  const auto found = std::ranges::find(choices, in_capitals(given), in_capitals);
  if (found != choices.end()) return *found;
  throw mistake(name,
                fmt::format("'{}' cannot be {} in Weir.{}", printable(name), quote(given), suggest(given, choices)));
}

std::vector<std::string> OptionReader::list(const std::string& name) {
  std::vector<std::string> items;
  std::istringstream all{text(name).value_or("")};
  for (std::string item; std::getline(all, item, ';');) items.emplace_back(trim(item));
  return items;
}

std::map<std::string, std::string> OptionReader::with_prefix(const std::string& prefix) {
  std::map<std::string, std::string> found;
  for (const auto& [name, option] : options_) {
    if (name.starts_with(prefix)) found[name.substr(prefix.size())] = *text(name);
  }
  return found;
}

void OptionReader::not_needed(std::initializer_list<std::string_view> starts) {
  for (const auto& [name, option] : options_) {
    const auto is_its_start = [&whole = name](std::string_view start) { return whole.starts_with(start); };
    if (!asked_.contains(name) && std::ranges::any_of(starts, is_its_start)) unneeded_.insert(name);
  }
}

void OptionReader::lacks(std::initializer_list<std::string_view> starts) const {
  for (const auto& [name, option] : options_) {
    if (std::ranges::any_of(starts, [&whole = name](std::string_view start) { return whole.starts_with(start); }))
      throw lacking(option.place, fmt::format("the option '{}'", printable(name)));
  }
}

std::string OptionReader::unknown(const std::string& name) const {
  return fmt::format("there is no option {}.{}", quote(name), suggest(name, {asked_.begin(), asked_.end()}));
}

void OptionReader::ignore_unknown(std::string_view start) {
  std::erase_if(options_, [&](const auto& option) {
    const std::string& name = option.first;
    if (!name.starts_with(start) || asked_.contains(name) || unneeded_.contains(name)) return false;
    warn_once(option.second.place.point_out(unknown(name) + " As in Flink, it is ignored."));
    return true;
  });
}

void OptionReader::refuse_unknown() const {
  for (const auto& [name, option] : options_) {
    if (!asked_.contains(name) && !unneeded_.contains(name)) throw Mistake{option.place, unknown(name)};
  }
}

}  // namespace weir::detail::query
