#include <fmt/format.h>

#include "connectors/common/src/first_contact.hpp"
#include "connectors/common/src/keyed_columns.hpp"
#include "formats/src/text.hpp"
#include "formats/src/value_parser.hpp"
#include "operators/src/source_extension.hpp"
#include "sql_table.hpp"
#include "sql_values.hpp"
#include "weir/sql.hpp"
#include "weir/text_format.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t rows_per_page = 2000;

void read_sql_value(const ValueParser& parser, const SqlValue& text, const TypeInfo& type, void* value) {
  if (type.kind == Kind::optional) {
    if (text) type.add(value, [&](void* inner) { read_sql_value(parser, text, *type.element, inner); });
  } else if (!text) {
    throw ValueError{"is NULL, and its field is not optional"};
  } else if (type.kind != Kind::json) {
    parser.parse(*text, type, value);
  } else {
    try {
      read_json(*text, type, value);
    } catch (const Error&) {
      throw ValueError{"is not JSON: " + quote(*text)};
    }
  }
}

/// SQLite's own `quote` cuts text at a zero byte.
std::string sqlite_literal_of(const std::string& column) {
  return fmt::format(
      "CASE typeof({0}) WHEN 'text' THEN char(39) || replace({0}, char(39), char(39, 39)) || char(39) ELSE quote({0}) "
      "END",
      column);
}

/// Reads a page at a time, each from just after the last row read: no cursor or transaction stays open.
class SqlReader final : public AnyReader {
public:
  SqlReader(InstanceContext& context, const ServerAddress& server, const FirstContact& contact, std::string table,
            const SqlSourceOptions& options, const RecordType& type, const std::string& position)
      : context_{context},
        database_{server},
        table_{std::move(table)},
        options_{options},
        type_{type},
        columns_{flat_columns(type, options.columns)} {
    require_database(server);
    contact.make(context, server, [&] { database_.connect(); });
    context.retry(server.shown(), [&] { plan(SqlTable{database_, table_}); });
    if (position.empty()) return;
    const auto saved = from_bytes<Position>(position);
    if (saved.order != position_.order) {
      throw Error{fmt::format("the checkpoint read {} in order of {}, and this job reads it in order of {}.",
                              quote(table_), list_names(saved.order), list_names(position_.order))};
    }
    position_ = saved;
  }

  std::string position() const override { return to_bytes(position_); }

  ReadStatus read_records(ReadCall& call) override {
    if (next_ == page_.size()) {
      if (context_.internals().clock.steady() < next_look_) return ReadStatus::caught_up;
      context_.retry(database_.server().shown(), [&] { fetch(); });
      if (page_.empty() && !options_.follow) return ReadStatus::end;
      if (page_.size() < rows_per_page && options_.follow)
        next_look_ = context_.internals().clock.steady() + options_.follow->count() * nanos_per_milli;
      if (page_.empty()) return ReadStatus::caught_up;
    }
    for (const auto end = std::min(page_.size(), next_ + call.limit); next_ < end; ++next_) emit(page_[next_], call);
    return ReadStatus::more;
  }

private:
  struct Position {
    std::vector<std::string> order;
    /// Those columns of the last row read, as the server spelled them. Empty before the first.
    std::vector<std::string> last;
    WEIR_FIELDS(Position, order, last)
  };

  bool sqlite() const { return database_.dialect() == Dialect::sqlite; }

  void plan(const SqlTable& table) {
    position_.order = table.primary_key();
    auto& order = position_.order;
    if (order.empty()) throw Error{table.shown() + " has no primary key, which is needed to resume in it. Add one."};
    if (!options_.order_by.empty()) {
      const auto first = table.column(options_.order_by);
      std::erase(order, first);
      order.insert(order.begin(), first);
    }
    std::vector<std::string> selected, nulls;
    selected.reserve(columns_.size() + order.size());
    for (const auto& column : columns_)
      selected.push_back(selection_of(database_.dialect(), database_.quoted(table.column(column.path)), *column.type));
    sorted_by_.clear();
    const auto from = SqlTable::quoted_name(database_, table_);
    for (const auto& name : order) {
      // These do not compare with their own text as they sort.
      if (const auto& type = table.type_of(name); type == "float" || type == "enum" || type == "set" || type == "bit")
        throw Error{fmt::format("{} cannot be resumed in order of the {} {}.", table.shown(), type, quote(name))};
      const auto& column = sorted_by_.emplace_back(from + '.' + database_.quoted(name));
      // SQLite's columns have no fixed type, and only its literals keep a value's type and all its digits.
      selected.push_back(sqlite() ? sqlite_literal_of(column) : column);
      if (table.may_be_null(name)) nulls.push_back(column + " IS NULL");
    }
    select_ = fmt::format("SELECT {} FROM {}", fmt::join(selected, ", "), from);
    find_nulls_ = nulls.empty() ? "" : fmt::format("SELECT 1 FROM {} WHERE {} LIMIT 1", from, fmt::join(nulls, " OR "));
    refuse_nulls();
  }

  /// No comparison finds such rows, so they would be passed over.
  void refuse_nulls() {
    if (find_nulls_.empty() || database_.run(find_nulls_, {}, 1).empty()) return;
    throw Error{fmt::format("{}: the table {} has NULL in a column that orders it: {}. Fill those in.",
                            database_.server().shown(), quote(table_), list_names(position_.order))};
  }

  /// Adds the last row's `index`th ordering value to `values`, and returns what stands for it.
  std::string bind_last(std::size_t index, SqlRow& values) const {
    const auto& last = position_.last[index];
    auto& value = *values.emplace_back(last);
    if (!sqlite()) return std::string{database_.placeholder()};
    if (last.starts_with('X')) throw Error{quote(table_) + " cannot be resumed in order of a BLOB."};
    if (!last.starts_with('\'')) return "(? + 0)";
    value.clear();
    for (std::size_t i = 1; i + 1 < last.size(); i += last[i] == '\'' ? 2 : 1) value += last[i];
    return "?";
  }

  /// The condition for rows after the last one read, in the form for which each database uses an index.
  std::string after_last(SqlRow& values) const {
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < sorted_by_.size(); ++i) {
      auto& part = parts.emplace_back();
      const bool mysql = database_.dialect() == Dialect::mysql;
      for (std::size_t same = 0; mysql && same < i; ++same)
        part += fmt::format("{} = {} AND ", sorted_by_[same], bind_last(same, values));
      part += (mysql ? sorted_by_[i] + " > " : "") + bind_last(i, values);
    }
    if (database_.dialect() == Dialect::mysql) return fmt::format("{}", fmt::join(parts, " OR "));
    return fmt::format("({}) > ({})", fmt::join(sorted_by_, ", "), fmt::join(parts, ", "));
  }

  void fetch() {
    SqlRow values;
    const auto where = position_.last.empty() ? "" : " WHERE " + after_last(values);
    page_ = database_.run(
        fmt::format("{}{} ORDER BY {} LIMIT {}", select_, where, fmt::join(sorted_by_, ", "), rows_per_page), values,
        columns_.size() + sorted_by_.size());
    next_ = 0;
    if (page_.empty() && !options_.follow) refuse_nulls();
  }

  void emit(const SqlRow& row, ReadCall& call) {
    position_.last.resize(sorted_by_.size());
    for (std::size_t i = 0; i < sorted_by_.size(); ++i) {
      const auto& value = row[columns_.size() + i];
      if (!value || (sqlite() && value == "NULL"))
        throw Error{fmt::format("a row of {} has NULL in {}.", quote(table_), quote(position_.order[i]))};
      position_.last[i] = *value;
    }
    try {
      if (type_.schema) append_sql_row(column_parser_, row, as_columns(call.batch));
      else append_struct(row, call.batch);
    } catch (const ValueError& error) {
      call.reject({fmt::format("{} at {}", table_, fmt::join(position_.last, ", ")), error.cause, json_of(row)});
    }
  }

  void append_struct(const SqlRow& row, Batch& batch) const {
    auto* record = static_cast<char*>(type_.append_default(batch));
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      try {
        read_sql_value(parser_, row[i], *columns_[i].type, record + columns_[i].offset);
      } catch (const ValueError& error) {
        batch.truncate(batch.size() - 1);
        throw ValueError{quote(columns_[i].path) + ' ' + error.cause};
      }
    }
  }

  std::string json_of(const SqlRow& row) const {
    std::map<std::string, SqlValue> named;
    for (std::size_t i = 0; i < columns_.size(); ++i) named[columns_[i].path] = row[i];
    return to_json(named);
  }

  InstanceContext& context_;
  Database database_;
  std::string table_;
  const SqlSourceOptions& options_;
  RecordType type_;
  std::vector<LeafField> columns_;
  ValueParser parser_{TextFormat{}};
  ColumnValueParser column_parser_{TextFormat{}};
  std::vector<std::string> sorted_by_;
  std::string select_, find_nulls_;

  Position position_;
  /// Each row has the record's columns, and then those of the order.
  std::vector<SqlRow> page_;
  std::size_t next_ = 0;
  Nanos next_look_ = 0;
};

class SqlSource final : public AnySource, private SourceExtension {
public:
  SqlSource(const std::string& address, std::string table, SqlSourceOptions options, RecordType type)
      : server_{database_address(address)},
        table_{std::move(table)},
        options_{std::move(options)},
        type_{std::move(type)} {
    flat_columns(type_, options_.columns);  // Refuses wrong names before the job starts.
  }

  std::vector<std::string> splits(const SplitRequest& /*request*/) override { return {table_}; }
  void start(InstanceContext& context) override { context_ = &context; }

  std::unique_ptr<AnyReader> open_reader(const std::string& split, const std::string& position) override {
    if (split != table_)
      throw Error{
          fmt::format("the checkpoint is of the table {}, and this job reads {}.", quote(split), quote(table_))};
    return std::make_unique<SqlReader>(*context_, server_, contact_, table_, options_, type_, position);
  }

  SourceExtension* runtime_extension() override { return this; }

private:
  std::string kind() const override { return "a database table"; }
  bool reads(const std::string& split) const override { return split == table_; }
  void plan_splits(std::vector<SavedSplit>& splits, const SplitPlanning& planning) override {
    add_listed_splits(*this, splits, planning.parallelism);
  }

  ServerAddress server_;
  FirstContact contact_;
  std::string table_;
  SqlSourceOptions options_;
  RecordType type_;
  InstanceContext* context_ = nullptr;
};

}  // namespace

BuiltInSource make_sql_source(const std::string& address, const std::string& table, const SqlSourceOptions& options,
                              const RecordType& type) {
  return BuiltInSource::of(SqlSource{address, table, options, type});
}

}  // namespace weir::detail
