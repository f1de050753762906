#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "clickhouse_table.hpp"
#include "formats/src/column_fitter.hpp"
#include "formats/src/text.hpp"
#include "weir/clickhouse.hpp"

namespace weir {
namespace detail {
namespace {

class ClickHouseSink final : public LoadingSink {
public:
  ClickHouseSink(const LoadTarget& target, bool creates, const RecordType& type)
      : LoadingSink{target, type}, creates_{creates} {}

  std::string built_in_kind() const override { return "ClickHouse"; }

private:
  using Description = ClickHouseTable::Description;

  /// One of the record's columns, on its way into the table's.
  struct Written {
    ClickHouseType type;
    ColumnFitter fitter;
    Column fitted;
    bool is_key = false;
  };

  [[noreturn]] void refuse(const std::string& cause) const { throw Error{target_.name() + ": " + cause + '.'}; }

  void connect() override {
    table_.emplace(target_);
    auto found = table_->describe();
    if (!found && creates_) {
      table_->create(schema(), key());
      found = table_->describe();
    }
    if (!found) refuse("there is no such table. Check its name, or let the sink create it");
    names_.clear();
    written_.clear();
    for (const Field& field : schema().fields()) add_column(field, *found);
    check_key(*found);
    writes_version_ = add_own_column(found->version_column, "UInt64", *found);
    writes_deleted_ = add_own_column(found->deleted_column, "UInt8", *found);
    // The clock of an earlier attempt's machine may have been ahead.
    if (writes_version_) version_ = table_->highest(found->version_column);
  }

  /// By its exact name, else in any letter case.
  const std::pair<std::string, std::string>& column_named(const std::string& name, const Description& table) const {
    std::vector<Field> fields;
    fields.reserve(table.columns.size());
    std::vector<std::string> names;
    for (const auto& [each, type] : table.columns) fields.push_back({names.emplace_back(each), DataType::null()});
    const auto place = find_name(fields, name);
    if (!place) refuse(fmt::format("it has no column {}. It has {}", quote(name), list_names(names)));
    return table.columns[*place];
  }

  void add_column(const Field& field, const Description& table) {
    const auto& [name, spelled] = column_named(field.name, table);
    try {
      const ClickHouseType type = ClickHouseType::parse(spelled);
      const DataType fitted = type.type_for(field.type);
      written_.push_back({type, {field.type, fitted, {}}, Column{fitted}, std::ranges::count(key(), field.name) > 0});
      names_.push_back(name);
    } catch (const ValueError& error) {
      refuse(fmt::format("the column {} {}", quote(name), error.cause));
    }
  }

  /// False if there is none, or if the records fill it themselves.
  bool add_own_column(const std::string& name, std::string_view type, const Description& table) {
    const auto is_it = [&](const auto& column) { return column.first == name; };
    const auto found = std::ranges::find_if(table.columns, is_it);
    if (found == table.columns.end() || std::ranges::count(names_, name) > 0) return false;
    if (found->second != type)
      refuse(fmt::format("the sink fills the column {}, which must be {} for that", quote(name), type));
    names_.push_back(name);
    return true;
  }

  void check_key(const Description& table) const {
    if (key().empty() || !table.engine.ends_with("MergeTree")) return;
    if (!table.replaces() && !target_.key.empty())
      refuse(fmt::format("rows are to replace those of their key, and a {} keeps all. Use a ReplacingMergeTree",
                         table.engine));
    std::set<std::string> wanted;
    for (const std::string& name : key()) wanted.insert(column_named(name, table).first);
    if (table.replaces() && wanted != std::set<std::string>{table.order.begin(), table.order.end()}) {
      refuse(fmt::format("it replaces rows by {}, and the sink's key is {}. Make the two the same",
                         list_names(table.order), list_names(key())));
    }
  }

  void encode(const ColumnBatch& rows, std::size_t row, bool deletes, std::string& out) override {
    if (deletes && !writes_deleted_)
      refuse("a row is to be deleted. For that the table needs the column _deleted UInt8");
    for (std::size_t i = 0; i < written_.size(); ++i) {
      Written& column = written_[i];
      column.fitted.truncate(0);
      try {
        column.fitter.append(rows.column(i), row, column.fitted);
        // A deletion may come with nothing but its key.
        if (deletes && !column.is_key && column.fitted.is_null(0)) column.type.write_blank(out);
        else column.type.write(out, column.fitted, 0);
      } catch (const ValueError& error) {
        throw ValueError{quote(names_[i]) + ' ' + error.cause};
      }
    }
    // A batch's versions start at the clock's nanoseconds, so that those of all instances and attempts are in order.
    if (row == 0) version_ = std::max<std::uint64_t>(version_, clock().wall() * nanos_per_milli);
    if (writes_version_) detail::encode(out, ++version_);
    if (writes_deleted_) out += deletes ? '\1' : '\0';
  }

  std::optional<std::string> load(std::string_view rows, const std::string& id) override {
    return table_->insert(names_, rows, id);
  }

  bool creates_;
  std::optional<ClickHouseTable> table_;
  /// The table's, for `written_` and then the sink's own.
  std::vector<std::string> names_;
  std::vector<Written> written_;
  bool writes_version_ = false;
  bool writes_deleted_ = false;
  std::uint64_t version_ = 0;
};

}  // namespace
}  // namespace detail

detail::BuiltInSink clickhouse_sink(const std::string& address, std::string table,
                                    const ClickHouseSinkOptions& options) {
  detail::LoadTarget target{"ClickHouse", address, "clickhouse://USER:PASSWORD@HOST:8123/DATABASE", std::move(table)};
  target.take(options);
  return detail::BuiltInSink{[target, creates = options.create](const detail::RecordType& type) {
    return [=] { return std::make_unique<detail::ClickHouseSink>(target, creates, type); };
  }};
}

}  // namespace weir
