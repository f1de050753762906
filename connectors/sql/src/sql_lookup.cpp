#include "sql_lookup.hpp"

#include <fmt/format.h>

#include "connectors/common/src/first_contact.hpp"
#include "connectors/common/src/keyed_columns.hpp"
#include "formats/src/column_text.hpp"
#include "sql_table.hpp"
#include "sql_values.hpp"
#include "weir/text_format.hpp"

namespace weir::detail {
namespace {

struct SqlLookupSpec {
  ServerAddress server;
  FirstContact contact;
  std::string table;
  std::vector<LeafField> columns;
  std::vector<std::size_t> key;
};

class SqlLookup final : public Lookup {
public:
  explicit SqlLookup(SqlLookupSpec spec) : spec_{std::move(spec)}, database_{spec_.server} {}

  void open(InstanceContext& context) override {
    context_ = &context;
    require_database(spec_.server);
    spec_.contact.make(context, spec_.server, [&] { database_.connect(); });
    context.retry(spec_.server.shown(), [&] { plan(SqlTable{database_, spec_.table}); });
  }

  void find(std::span<const Column> keys, ColumnBatch& found) override {
    // Within SQLite's limit on nesting.
    constexpr std::size_t most_keys = 250;
    const std::size_t count = keys[0].size();
    for (std::size_t from = 0; from < count; from += most_keys)
      fetch(keys, from, std::min(count, from + most_keys), found);
  }

private:
  void plan(const SqlTable& table) {
    const auto name_of = [&](const LeafField& column) { return database_.quoted(table.column(column.path)); };
    std::vector<std::string> selected, matches;
    selected.reserve(spec_.columns.size());
    matches.reserve(spec_.key.size());
    for (const LeafField& column : spec_.columns)
      selected.push_back(selection_of(database_.dialect(), name_of(column), *column.type));
    for (const std::size_t key : spec_.key)
      matches.push_back(fmt::format("{} = {}", name_of(spec_.columns[key]), database_.placeholder()));
    select_ = fmt::format("SELECT {} FROM {} WHERE ", fmt::join(selected, ", "),
                          SqlTable::quoted_name(database_, spec_.table));
    match_ = fmt::format("({})", fmt::join(matches, " AND "));
  }

  void fetch(std::span<const Column> keys, std::size_t from, std::size_t to, ColumnBatch& found) {
    SqlRow values;
    for (std::size_t row = from; row < to; ++row) {
      for (std::size_t part = 0; part < keys.size(); ++part) {
        std::string text;
        write_text(text, keys[part], row);
        // PostgreSQL refuses a zero byte, so no row of its has one.
        const bool absent = database_.dialect() == Dialect::postgresql && text.find('\0') != std::string::npos;
        values.push_back(absent ? std::nullopt
                                : sql_value(database_.dialect(), *spec_.columns[spec_.key[part]].type, text));
      }
    }
    const auto statement = fmt::format("{}{}", select_, fmt::join(std::vector(to - from, match_), " OR "));
    std::vector<SqlRow> rows;
    context_->retry(spec_.server.shown(), [&] { rows = database_.run(statement, values, spec_.columns.size()); });
    try {
      for (const SqlRow& row : rows) append_sql_row(parser_, row, found);
    } catch (const ValueError& error) {
      throw Error{fmt::format("{}: in a row of {}, {}.", spec_.server.shown(), quote(spec_.table), error.cause)};
    }
  }

  SqlLookupSpec spec_;
  Database database_;
  InstanceContext* context_ = nullptr;
  ColumnValueParser parser_{TextFormat{}};
  std::string select_, match_;
};

}  // namespace

std::function<std::unique_ptr<Lookup>()> sql_lookups(const std::string& address, std::string table, SchemaPtr schema,
                                                     std::vector<std::size_t> key) {
  SqlLookupSpec spec{database_address(address),
                     {},
                     std::move(table),
                     flat_columns(record_type(std::move(schema)), {}),
                     std::move(key)};
  return [spec = std::move(spec)] { return std::make_unique<SqlLookup>(spec); };
}

}  // namespace weir::detail
