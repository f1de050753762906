#pragma once

#include <simdjson.h>

#include <optional>
#include <string>
#include <vector>

namespace weir::detail::query {

/// A path such as `lax $.items[0].name`, with `*`, `..` and slices, and without filters.
class JsonPath {
public:
  /// Throws ValueError.
  explicit JsonPath(std::string_view text);

  /// In a lax path a part that is missing gives an empty result, and else an error.
  bool lax() const { return lax_; }
  /// Whether it leads to one value at most.
  bool definite() const { return definite_; }
  /// Nothing if a step that names one part, and that only such steps come before, finds none.
  std::optional<std::vector<simdjson::dom::element>> find(simdjson::dom::element root) const;

private:
  struct Step {
    /// It applies at every depth.
    bool deep = false;
    bool all = false;
    std::optional<std::string> member;
    /// The items [from, to), which count from the end if they are negative.
    std::int64_t from = 0;
    std::int64_t to = INT64_MAX;
  };

  Step in_brackets(std::string_view inside);
  static void follow(const Step& step, simdjson::dom::element value, std::vector<simdjson::dom::element>& found);

  std::vector<Step> steps_;
  bool lax_ = false;
  bool definite_ = true;
  /// How many of the first steps each name one part.
  std::size_t definite_steps_ = 0;
};

}  // namespace weir::detail::query
