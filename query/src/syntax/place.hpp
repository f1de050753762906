#pragma once

#include <memory>
#include <string>
#include <vector>

#include "weir/error.hpp"

namespace weir::detail::query {

struct ScriptText {
  /// A file's path, or empty.
  std::string name;
  std::string text;
};

/// Some bytes of a script. What the planner makes up has none.
struct Place {
  std::shared_ptr<const ScriptText> script;
  std::size_t from = 0;
  std::size_t to = 0;

  std::string_view text() const;
  /// The message after the line's number, and then that line with carets under the place.
  std::string point_out(std::string_view message) const;
};

/// A mistake in a script, whose message shows its place.
class Mistake : public UsageError {
public:
  Mistake(const Place& place, std::string_view message) : UsageError{place.point_out(message)} {}
};

/// For what Flink takes and Weir does not.
Mistake lacking(const Place& place, std::string_view feature);

/// Calls `action`, and gives the place to a UsageError that has none.
template <class Action>
decltype(auto) at_place(const Place& place, const Action& action) {
  try {
    return action();
  } catch (const Mistake&) {
    throw;
  } catch (const UsageError& error) {
    throw Mistake{place, error.what()};
  }
}

/// ` Did you mean "x"?` if one of `names` is near `wrong`, and else a list of them if they are few.
std::string suggest(std::string_view wrong, const std::vector<std::string>& names);

std::string in_capitals(std::string_view text);

}  // namespace weir::detail::query
