#pragma once

#include <map>

#include "core/src/column.hpp"

namespace weir::detail {

/// The type of a column in ClickHouse, as far as the format RowBinary depends on it.
struct ClickHouseType {
  enum class Sort : std::uint8_t {
    /// Also what is stored as one: a Bool, a decimal, a date or a time.
    integer,
    floating,
    string,
    fixed_string,
    uuid,
    ipv4,
    ipv6,
    enumeration,
    array,
    map,
    tuple,
  };

  /// As the server spells it.
  std::string name;
  Sort sort = Sort::integer;
  /// In bytes.
  std::size_t width = 0;
  bool is_signed = true;
  bool nullable = false;
  /// What its values mean, unless it is nested.
  DataType type = DataType::null();
  std::vector<ClickHouseType> parts;
  /// Of a named tuple's parts.
  std::vector<std::string> part_names;
  std::map<std::string, std::int64_t, std::less<>> symbols;

  /// Throws ValueError with a predicate for one that Weir cannot write.
  static ClickHouseType parse(std::string_view text);

  /// What values of `source` must be turned into, to be written.
  DataType type_for(const DataType& source) const;
  /// The column has that type. Throws ValueError with a predicate.
  void write(std::string& out, const Column& column, std::size_t row) const;
  /// Zero, the empty string or NULL.
  void write_blank(std::string& out) const;
};

/// The type for a new column. A server from before release 22 gets types that it has.
std::string clickhouse_type_for(const DataType& type, bool is_current);

/// With backquotes, or other quotes, so that it is one name or string whatever it holds.
std::string clickhouse_quoted(std::string_view text, char quote_mark = '`');
/// Without any quotes and escapes.
std::string clickhouse_unquoted(std::string_view text);
/// Cuts at the commas outside quotes and brackets, up to a bracket that closes.
std::vector<std::string_view> clickhouse_list(std::string_view text);

}  // namespace weir::detail
