#pragma once

#include <simdjson.h>

#include <optional>
#include <string>
#include <vector>

#include "formats/src/value_error.hpp"

// Parsing JSON and finding its fields, whatever kind of record they are read into.
namespace weir::detail {

inline constexpr std::size_t deepest_json = 128;

/// It uses simdjson's DOM, because On-Demand lets malformed text pass in the fields that it skips.
class JsonParser {
public:
  JsonParser();

  /// The value is valid until the next call. Throws ValueError with a whole clause.
  simdjson::dom::element parse(std::string_view padded_text);

  /// The same, but what the parser would refuse is marked as by `mark_numbers`. With `all_digits`, so is every
  /// fraction.
  simdjson::dom::element parse_marked(std::string_view padded_text, bool all_digits);
  /// Whether the last text was changed so that it could be parsed. After `parse`, it may then have integers beyond 64
  /// bits as plain strings.
  bool rewrote_text() const { return rewrote_text_; }
  /// Throws ValueError for a string of the last text that had half a surrogate pair.
  void check_characters(std::string_view text) const;
  /// The dotted paths in the last text.
  std::vector<std::string> last_names() const;

private:
  simdjson::dom::parser parser_;
  std::optional<simdjson::dom::element> last_;
  bool rewrote_text_ = false;
  std::string marked_;
};

/// Finds a field by its exact name, else in any letter case. Either way, a name with dots may be a path.
std::optional<simdjson::dom::element> find_field(simdjson::dom::object object, std::string_view name);

std::optional<simdjson::dom::element> find_exact_field(simdjson::dom::object object, std::string_view name);

/// `has no field "x"; it has ...`
ValueError missing_field(simdjson::dom::element object, std::string_view name);
/// `is not <expected>: <value>`
ValueError mismatch(std::string_view expected, simdjson::dom::element value);

}  // namespace weir::detail
