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

  /// Whether the last text had integers beyond 64 bits, which are given as strings.
  bool has_long_integers() const { return has_long_integers_; }
  /// The dotted paths in the last text.
  std::vector<std::string> last_names() const;

private:
  simdjson::dom::parser parser_;
  std::optional<simdjson::dom::element> last_;
  bool has_long_integers_ = false;
};

/// Finds a field by its exact name, else in any letter case. Either way, a name with dots may be a path.
std::optional<simdjson::dom::element> find_field(simdjson::dom::object object, std::string_view name);

/// `has no field "x"; it has ...`
ValueError missing_field(simdjson::dom::element object, std::string_view name);
/// `is not <expected>: <value>`
ValueError mismatch(std::string_view expected, simdjson::dom::element value);

}  // namespace weir::detail
