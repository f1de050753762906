#pragma once

#include <memory>
#include <optional>
#include <string_view>

namespace weir::detail::query {

/// A regular expression in Java's syntax, which PCRE2 shares. For one thread at a time; a copy is for another.
class Regex {
public:
  static constexpr std::size_t longest_pattern = 32 << 10;
  /// For one search.
  static constexpr std::uint32_t most_steps = 10'000'000;

  /// Throws ValueError.
  explicit Regex(std::string_view pattern);
  Regex(const Regex& other);
  Regex& operator=(const Regex&) = delete;
  ~Regex();

  /// Throws ValueError if it takes too many steps.
  bool search(std::string_view text, std::size_t from = 0);
  /// Finds the next match in the same text, as Java's `find` does.
  bool search_on();

  /// Without the whole match.
  std::size_t groups() const;
  /// Of the last match, which is group 0. Nothing for one that took no part in it.
  std::optional<std::string_view> group(std::size_t number) const;

private:
  struct Compiled;
  struct Match;

  std::shared_ptr<const Compiled> compiled_;
  std::unique_ptr<Match> match_;
  std::string_view text_;
};

}  // namespace weir::detail::query
