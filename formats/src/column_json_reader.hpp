#pragma once

#include "formats/src/column_value_parser.hpp"
#include "formats/src/json_parser.hpp"

namespace weir::detail {

/// Parses JSON texts, and appends values from them to columns of any type. Throws ValueError, after which a nested
/// column must be truncated.
class ColumnJsonReader {
public:
  /// A value in the last text. simdjson gives a fraction only as a double, so where the digits matter the text is
  /// parsed a second time with its fractions in quotes, and `quoted` is the same value there.
  struct Value {
    simdjson::dom::element parsed;
    std::optional<simdjson::dom::element> quoted;
  };

  /// `type` has the types of all the columns that will be filled.
  ColumnJsonReader(const DataType& type, const TextFormat& spelling);

  /// The value is valid until the next call. An error is a whole clause.
  Value parse(std::string_view padded_text);
  const JsonParser& parser() const { return parser_; }

  /// An error is a predicate.
  void append(const Value& value, Column& column);
  /// Appends a field of an object, or NULL if it has no such field, and says whether it has. An error is a predicate.
  bool append_field(const Value& object, std::string_view name, Column& column);

private:
  void append_single_value(const Value& value, Column& column);
  void append_row(const Value& value, Column& column);
  void append_array(const Value& value, Column& column);
  void append_map(const Value& value, Column& column);
  void check_entries(const Column& map, std::size_t first_entry);

  ColumnValueParser values_;
  JsonParser parser_;
  /// Set if some column needs the digits of fractions.
  std::optional<JsonParser> quoted_parser_;
  std::string quoted_text_;
  std::vector<std::uint64_t> key_hashes_;
  std::vector<std::pair<std::uint64_t, std::size_t>> entries_by_hash_;
};

}  // namespace weir::detail
