#include <fmt/format.h>

#include "connectors/common/src/first_contact.hpp"
#include "connectors/common/src/keyed_columns.hpp"
#include "formats/src/text.hpp"
#include "rounding.hpp"
#include "sql_table.hpp"
#include "sql_values.hpp"
#include "weir/detail/json.hpp"
#include "weir/error.hpp"
#include "weir/sql.hpp"

namespace weir {
namespace detail {
namespace {

constexpr std::size_t most_pending_rows = 4096;
constexpr std::size_t most_pending_bytes = 4 << 20;
// Within every database's limits: SQLite binds 32,766 values and nests 1,000 ORs, and old MySQL takes 1 MiB.
constexpr std::size_t most_statement_rows = 250;
constexpr std::size_t most_statement_values = 30'000;
constexpr std::size_t most_statement_bytes = 256 << 10;

std::string_view sql_type(Dialect dialect, const TypeInfo& type, bool in_key) {
  const bool mysql = dialect == Dialect::mysql;
  // MySQL's usual collations take "a", "A" and "a " for one key.
  const std::string_view text = !mysql ? "TEXT" : in_key ? "VARBINARY(700)" : "LONGTEXT CHARACTER SET utf8mb4";
  switch (type.kind) {
    case Kind::optional: return sql_type(dialect, *type.element, in_key);
    case Kind::boolean: return "BOOLEAN";
    case Kind::unsigned_integer:
      if (type.width == sizeof(std::uint64_t) && type.enumerators.empty() && dialect != Dialect::sqlite)
        return mysql ? "BIGINT UNSIGNED" : "NUMERIC(20)";
      [[fallthrough]];
    case Kind::signed_integer:
    case Kind::duration: return type.enumerators.empty() ? "BIGINT" : text;
    case Kind::decimal: return mysql ? "DECIMAL(65, 27)" : dialect == Dialect::postgresql ? "NUMERIC" : "TEXT";
    case Kind::floating: return "DOUBLE PRECISION";
    case Kind::number: return mysql ? "DOUBLE PRECISION" : "NUMERIC";
    case Kind::time: return mysql ? "DATETIME(3)" : dialect == Dialect::postgresql ? "TIMESTAMPTZ" : "TEXT";
    default: return text;
  }
}

std::size_t bytes_of(const SqlRow& row) {
  std::size_t bytes = 0;
  for (const auto& value : row) bytes += value ? value->size() : 0;
  return bytes;
}

/// A statement for any number of rows.
struct RepeatedStatement {
  std::string head, each, separator, tail;
  /// See Database::write_rows.
  std::vector<bool> doubles;

  void run(Database& database, std::span<const SqlRow* const> rows) const {
    for (std::size_t next = 0; next < rows.size();) {
      std::string text = head;
      SqlRow values;
      for (std::size_t count = 0, bytes = 0; next < rows.size() && count < most_statement_rows &&
                                             values.size() < most_statement_values && bytes < most_statement_bytes;
           ++count, ++next) {
        text.append(count == 0 ? "" : separator).append(each);
        values.insert(values.end(), rows[next]->begin(), rows[next]->end());
        bytes += bytes_of(*rows[next]);
      }
      database.write_rows(text + tail, values, doubles);
    }
  }
};

struct SqlSinkSpec {
  std::string address, table;
  SqlSinkOptions options;
};

class SqlSink final : public AnySink {
public:
  SqlSink(const ServerAddress& server, FirstContact contact, SqlSinkSpec spec, KeyedColumns columns)
      : database_{server}, contact_{std::move(contact)}, spec_{std::move(spec)}, columns_{std::move(columns)} {}

  std::string built_in_kind() const override { return "database"; }

  void open(InstanceContext& context) override {
    context_ = &context;
    if (!spec_.options.create) require_database(database_.server());
    contact_.make(context, database_.server(), [&] { database_.connect(); });
    context.retry(database_.server().shown(), [&] { write_statements(find_table()); });
  }

  void write_batch(Batch& batch, std::size_t from, std::size_t to) override {
    for (std::size_t i = from; i < to; ++i) {
      const KeyedColumns::Record record{batch, i};
      SqlRow key = values_of(columns_.key, record);
      SqlRow row = values_of(columns_.all, record);
      if (auto cause = fault_of(key, row)) {
        reject(columns_.all, row, std::move(*cause));
        continue;
      }
      if (columns_.is_retraction(record)) row.clear();
      // Without a key, rows are only added, in their order.
      if (key.empty()) key = {fmt::format("{:08}", pending_.size())};
      pending_bytes_ += bytes_of(key) + bytes_of(row);
      pending_[std::move(key)].push_back(std::move(row));
      if (pending_.size() >= most_pending_rows || pending_bytes_ >= most_pending_bytes) flush();
    }
  }

  void flush() override {
    if (pending_.empty()) return;
    std::vector<Pending::value_type*> changes;
    changes.reserve(pending_.size());
    for (auto& change : pending_) changes.push_back(&change);
    write_all_but_refused(changes);
    pending_.clear();
    pending_bytes_ = 0;
  }

private:
  /// Each key's rows, where an empty one deletes it. Only the last that the server takes is written, so order within a
  /// transaction does not matter.
  using Pending = std::map<SqlRow, std::vector<SqlRow>>;
  using Changes = std::span<Pending::value_type* const>;

  void write_in_one_transaction(Changes changes) {
    std::vector<const SqlRow*> deleted, written;
    for (const auto* change : changes) {
      if (change->second.back().empty()) deleted.push_back(&change->first);
      else written.push_back(&change->second.back());
    }
    context_->retry(database_.server().shown(), [&] {
      database_.run(database_.dialect() == Dialect::sqlite ? "BEGIN IMMEDIATE" : "BEGIN");
      delete_.run(database_, deleted);
      upsert_.run(database_, written);
      database_.run("COMMIT");
    });
  }

  /// Gives the cause, if the server refuses them.
  std::optional<std::string> try_to_write(Changes changes) {
    try {
      write_in_one_transaction(changes);
      return std::nullopt;
    } catch (const RefusedValue& refusal) {
      return refusal.cause;
    }
  }

  /// The server does not say which row it refuses, so that is found by halving. Returns whether there was one.
  bool write_all_but_refused(Changes changes) {
    auto cause = try_to_write(changes);
    if (!cause) return false;
    if (changes.size() > 1) {
      const bool in_first_half = write_all_but_refused(changes.first(changes.size() / 2));
      const bool in_second_half = write_all_but_refused(changes.subspan(changes.size() / 2));
      if (!in_first_half && !in_second_half)
        warn_once(
            fmt::format("the table {} refuses rows together that it takes one by one: {}. If it takes two keys for "
                        "one, they overwrite each other.",
                        quote(spec_.table), *cause));
      return true;
    }
    for (auto& [key, rows] = *changes.front(); cause;) {
      if (rows.back().empty()) reject(columns_.key, key, *cause);
      else reject(columns_.all, rows.back(), *cause);
      rows.pop_back();
      cause = rows.empty() ? std::nullopt : try_to_write(changes);
    }
    return true;
  }

  /// What is wrong with a row that the server would not say.
  std::optional<std::string> fault_of(const SqlRow& key, const SqlRow& row) const {
    for (std::size_t k = 0; k < key.size(); ++k) {
      if (!key[k]) return fmt::format("a record's key column {} is null", quote(columns_.key[k].path));
    }
    for (const auto& [column, would_round] : rounding_checks_) {
      const auto& value = row[column];
      if (!value || !would_round(*value)) continue;
      return fmt::format("the column {} would round {}. Make it a TEXT column", quote(columns_.all[column].path),
                         *value);
    }
    return std::nullopt;
  }

  void reject(const std::vector<LeafField>& columns, const SqlRow& values, std::string cause) {
    std::map<std::string, SqlValue> named;
    for (std::size_t i = 0; i < columns.size(); ++i) named[columns[i].path] = values[i];
    context_->reject(
        {fmt::format("{}, table {}", database_.server().shown(), spec_.table), std::move(cause), to_json(named)});
  }

  SqlRow values_of(const std::vector<LeafField>& columns, KeyedColumns::Record record) const {
    SqlRow row;
    row.reserve(columns.size());
    for (const auto& column : columns)
      row.push_back(sql_value(database_.dialect(), *column.type, columns_.text_of(column, record)));
    return row;
  }

  SqlTable find_table() {
    if (!spec_.options.create) return {database_, spec_.table};
    std::vector<std::string> parts, key;
    for (const auto& column : columns_.all) {
      const bool in_key = std::ranges::count(columns_.key, column.path, &LeafField::path) > 0;
      parts.push_back(
          fmt::format("{} {}", database_.quoted(column.path), sql_type(database_.dialect(), *column.type, in_key)));
    }
    key.reserve(columns_.key.size());
    for (const auto& column : columns_.key) key.push_back(database_.quoted(column.path));
    try {
      database_.run(fmt::format("CREATE TABLE IF NOT EXISTS {} ({}, PRIMARY KEY ({}))",
                                SqlTable::quoted_name(database_, spec_.table), fmt::join(parts, ", "),
                                fmt::join(key, ", ")));
    } catch (const Error&) {
      // PostgreSQL fails the loser when two instances create it at once.
      const auto failure = std::current_exception();
      try {
        return {database_, spec_.table};
      } catch (const Error&) {
        std::rethrow_exception(failure);
      }
    }
    return {database_, spec_.table};
  }

  void check_key(const SqlTable& table) const {
    std::vector<std::string> key;
    key.reserve(columns_.key.size());
    for (const auto& column : columns_.key) key.push_back(table.column(column.path));
    if (!table.is_unique(key)) {
      throw Error{fmt::format("{} has no primary or unique key on just {}, so a replay would repeat rows. Add one.",
                              table.shown(), list_names(key))};
    }
    for (const auto& name : key) {
      if (context_->instance() != 0 || !table.type_of(name).ends_with("_ci")) continue;
      log(LogLevel::warning, fmt::format("{} ignores letter case in {}, so keys such as \"a\" and \"A\" overwrite each "
                                         "other. Make the column VARBINARY.",
                                         table.shown(), quote(name)));
    }
  }

  /// Returns which columns are bound as doubles.
  std::vector<bool> check_types(const SqlTable& table) {
    rounding_checks_.clear();
    std::vector<bool> doubles;
    for (const auto& column : columns_.all) {
      const TypeInfo& field = column.type->kind == Kind::optional ? *column.type->element : *column.type;
      const std::string& type = table.type_of(table.column(column.path));
      if (const auto check = rounding_check(database_.dialect(), type, field))
        rounding_checks_.emplace_back(doubles.size(), check);
      const bool makes_numbers = database_.dialect() == Dialect::sqlite && sqlite_affinity(type) != Affinity::unchanged;
      if (makes_numbers && field.kind == Kind::text)
        warn_once(fmt::format("{} stores text such as \"007\" in {} as the number 7. Make that a TEXT column.",
                              table.shown(), quote(column.path)));
      doubles.push_back(makes_numbers && field.kind == Kind::floating);
    }
    return doubles;
  }

  void write_statements(const SqlTable& table) {
    const bool mysql = database_.dialect() == Dialect::mysql;
    std::vector<std::string> names, updates, key, matches;
    for (const auto& column : columns_.all) {
      const auto& name = names.emplace_back(database_.quoted(table.column(column.path)));
      // A table of nothing but its key still needs something to set.
      if (std::ranges::count(columns_.key, column.path, &LeafField::path) == 0 ||
          columns_.all.size() == columns_.key.size())
        updates.push_back(mysql ? fmt::format("{0} = VALUES({0})", name) : fmt::format("{0} = excluded.{0}", name));
    }
    if (!columns_.key.empty()) check_key(table);
    else if (context_->checkpoint_interval())
      warn_once(table.shown() + " is written without a primary key, so a restart may add rows to it again.");
    const auto doubles = check_types(table);
    for (const auto& column : columns_.key) {
      key.push_back(database_.quoted(table.column(column.path)));
      matches.push_back(fmt::format("{} = {}", key.back(), database_.placeholder()));
    }
    const auto name = SqlTable::quoted_name(database_, spec_.table);
    const auto on_conflict =
        mysql ? "ON DUPLICATE KEY UPDATE" : fmt::format("ON CONFLICT ({}) DO UPDATE SET", fmt::join(key, ", "));
    upsert_ = {fmt::format("INSERT INTO {} ({}) VALUES ", name, fmt::join(names, ", ")),
               fmt::format("({})", fmt::join(std::vector(names.size(), database_.placeholder()), ", ")), ", ",
               key.empty() ? "" : fmt::format(" {} {}", on_conflict, fmt::join(updates, ", ")), doubles};
    delete_ = {fmt::format("DELETE FROM {} WHERE ", name), fmt::format("({})", fmt::join(matches, " AND ")), " OR "};
  }

  Database database_;
  FirstContact contact_;
  SqlSinkSpec spec_;
  KeyedColumns columns_;
  InstanceContext* context_ = nullptr;
  RepeatedStatement upsert_, delete_;
  /// For each column whose values the server might round without a word.
  std::vector<std::pair<std::size_t, WouldRound>> rounding_checks_;
  Pending pending_;
  std::size_t pending_bytes_ = 0;
};

BuiltInSink::Factory sql_sink_factory(const SqlSinkSpec& spec, const RecordType& type) {
  return [server = database_address(spec.address), contact = FirstContact{}, spec,
          columns = KeyedColumns{type, flat_columns(type, spec.options.columns), spec.options.key}] {
    return std::make_unique<SqlSink>(server, contact, spec, columns);
  };
}

}  // namespace
}  // namespace detail

detail::BuiltInSink sql_sink(std::string address, std::string table, SqlSinkOptions options) {
  const detail::SqlSinkSpec spec{std::move(address), std::move(table), std::move(options)};
  return detail::BuiltInSink{std::bind_front(detail::sql_sink_factory, spec)};
}

}  // namespace weir
