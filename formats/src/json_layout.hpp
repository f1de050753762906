#pragma once

#include <string>
#include <vector>

#include "weir/record.hpp"

namespace weir::detail {

/// The text between the values of one flat JSON object. Lines of a file mostly share it, and then comparing it stands
/// for parsing and for finding fields by name, in a third of the time. A text that matches is valid JSON.
class JsonLayout {
public:
  struct Value {
    enum class Kind : std::uint8_t { null, text, number };
    Kind kind = Kind::null;
    /// A string's content, "true", "false", or the digits of a number that is not whole.
    std::string_view text;
    Number number;
  };

  /// `text` is valid JSON. Returns its keys, or none if it nests, or has escapes or anything else unusual.
  std::vector<std::string_view> learn(std::string_view text);
  void forget() { gaps_.clear(); }

  bool match(std::string_view text);
  /// Those of the last text that matched.
  const std::vector<Value>& values() const { return values_; }

private:
  /// One before each value, and one after the last.
  std::vector<std::string> gaps_;
  std::vector<Value> values_;
};

}  // namespace weir::detail
