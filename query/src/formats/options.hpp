#pragma once

#include <set>

#include "query/src/syntax/tree.hpp"
#include "weir/time.hpp"

namespace weir::detail::query {

/// A table's options or a script's settings. It notes which names were asked for, and throws Mistake for bad values.
class OptionReader {
public:
  /// `owner` is where a missing option is reported. Each `${env:NAME}` in a value is filled in.
  OptionReader(OptionMap options, Place owner);

  std::optional<std::string> text(const std::string& name);
  std::string required(const std::string& name);
  bool flag(const std::string& name, bool usual = false);
  std::optional<std::int64_t> number(const std::string& name, std::int64_t least = 0);
  /// As Flink spells it, such as "10 min". A bare number is milliseconds.
  std::optional<Duration> duration(const std::string& name);
  /// Such as "128MB", and above zero.
  std::optional<std::uint64_t> byte_count(const std::string& name);
  /// Which of the choices it is, in any letter case. The first is the usual one.
  std::string choice(const std::string& name, const std::vector<std::string>& choices);
  /// Items with semicolons between them.
  std::vector<std::string> list(const std::string& name);
  /// Those whose names start so, without that start.
  std::map<std::string, std::string> with_prefix(const std::string& prefix);

  /// Takes Flink's options whose names start so, which Weir has no use for.
  void not_needed(std::initializer_list<std::string_view> starts);
  /// Refuses those whose names start so, as features that Weir lacks.
  void lacks(std::initializer_list<std::string_view> starts) const;
  /// Warns of those that start so and that nothing has asked for.
  void ignore_unknown(std::string_view start);
  /// Refuses any that nothing has asked for.
  void refuse_unknown() const;
  const std::set<std::string>& unneeded() const { return unneeded_; }

  Mistake mistake(const std::string& name, std::string_view message) const;

private:
  std::string unknown(const std::string& name) const;

  OptionMap options_;
  Place owner_;
  std::set<std::string> asked_;
  std::set<std::string> unneeded_;
};

}  // namespace weir::detail::query
