#pragma once

#include "json_scanner.hpp"
#include "row_format.hpp"

// JSON objects to and from rows, for the json format and for the formats of change events.
namespace weir::detail::query {

struct JsonRules {
  bool ignores_errors = false;
  bool needs_all_fields = false;
  bool omits_nulls = false;
  char time_separator = ' ';

  static JsonRules of(OptionReader& options, const std::string& prefix);
};

/// Throws ValueError.
void check_message_is_utf8(std::string_view bytes);

class JsonRowReader {
public:
  /// A field of the row or of a ROW, or the items of a collection.
  struct Member {
    std::string name;
    /// The name in quotes and a colon, as most texts have it.
    std::string label;
    std::optional<std::size_t> column;
    std::vector<Member> parts;
  };

  /// It says in `nulled` why it made values NULL.
  JsonRowReader(const FormatFields& fields, JsonRules rules, std::vector<std::string>& nulled);

  /// Sets the values of the batch's unfinished row to the next object's, and leaves those that it lacks.
  void read(JsonScanner& json, ColumnBatch& rows) { read_members(json, members_, rows.columns(), rows.size()); }

  /// The same for one value.
  void read_at(JsonScanner& json, const Member& member, Column& column, std::size_t row);

  std::span<const Member> members() const { return members_; }

private:
  static Member member_for(const Field& field, std::optional<std::size_t> column);
  void read_members(JsonScanner& json, std::span<const Member> members, std::span<Column> columns, std::size_t row);
  void read_value(JsonScanner& json, const Member& member, Column& column);
  void read_nested(JsonScanner& json, const Member& member, Column& column);
  void read_map(JsonScanner& json, const Member& member, Column& column);

  std::vector<Member> members_;
  JsonRules rules_;
  std::vector<std::string>& nulled_;
  std::string room_;
};

/// Writes the fields as one object.
RowWriter json_row_writer(const FormatFields& fields, JsonRules rules);
/// The same for all columns.
RowWriter json_row_writer(const Schema& schema);
/// Such as {"op":"+I","row":{"id":1}}.
RowWriter changelog_writer(const Schema& schema);

}  // namespace weir::detail::query
