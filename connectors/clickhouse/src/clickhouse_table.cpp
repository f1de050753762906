#include "clickhouse_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "formats/src/text.hpp"
#include "io/src/answer_text.hpp"

namespace weir::detail {
namespace {

constexpr auto usual_version_column = "_version";
constexpr auto usual_deleted_column = "_deleted";

/// The number in "Code: 60. DB::Exception: ...". Zero for an answer that is not ClickHouse's.
int error_code_of(const HttpAnswer& answer) {
  constexpr std::string_view label = "Code: ";
  const auto at = answer.body.find(label);
  return at == npos ? 0 : static_cast<int>(std::strtol(answer.body.c_str() + at + label.size(), nullptr, 10));
}

/// Timeouts, the network, limits of memory, queries and parts, a full disk, lost replicas, and a server that stops.
bool passes_with_time(int code) {
  static const std::set codes{3,   159, 173, 202, 203, 209, 210, 225, 236, 241, 242, 243,
                              252, 279, 285, 286, 289, 319, 394, 425, 439, 473, 499, 999};
  return codes.contains(code);
}

/// Constraints, and the expressions of defaults and views that some value makes fail.
bool is_about_values(const HttpAnswer& answer) {
  static const std::set codes{6, 38, 41, 69, 70, 72, 131, 153, 349, 395, 407, 469, 691};
  return codes.contains(error_code_of(answer)) || answer.body.find("Too many partitions for single INSERT") != npos;
}

/// The engine's arguments name them, after a replica's paths, or after a granularity in the oldest syntax.
void find_version_columns(std::string_view engine, ClickHouseTable::Description& table) {
  std::vector<std::string> names;
  if (engine.substr(table.engine.size()).starts_with('(')) {
    for (const std::string_view argument : clickhouse_list(engine.substr(table.engine.size() + 1))) {
      if (argument.starts_with('\'') || is_digit(argument[0])) names.clear();
      else names.push_back(clickhouse_unquoted(argument));
    }
  }
  if (!names.empty()) table.version_column = names[0];
  if (names.size() > 1) table.deleted_column = names[1];
}

}  // namespace

ClickHouseTable::ClickHouseTable(const LoadTarget& target)
    : target_{target}, quoted_name_{clickhouse_quoted(target.database) + '.' + clickhouse_quoted(target.table)} {
  const auto rows = select("SELECT version() AS release");
  if (rows.empty())
    throw Error{target.server.name() + " does not answer as ClickHouse does. Give the port of its HTTP interface."};
  char* rest = nullptr;
  release_.first = static_cast<int>(std::strtol(rows[0].at("release").c_str(), &rest, 10));
  release_.second = *rest == '.' ? static_cast<int>(std::strtol(rest + 1, nullptr, 10)) : 0;
}

HttpAnswer ClickHouseTable::post(const std::string& parameters, std::string_view body) const {
  // Otherwise a failure could come after the status 200.
  return target_.server.send(
      {.method = "POST", .url = target_.server.url("/?wait_end_of_query=1" + parameters), .body = body});
}

void ClickHouseTable::fail(const HttpAnswer& answer) const {
  const int code = error_code_of(answer);
  if (code == 0) HttpService::check_served(answer);
  if (passes_with_time(code)) throw TransientError{words_of_answer(answer.body)};
  throw Error{fmt::format("{}: {}.", target_.name(), words_of_answer(answer.body))};
}

std::vector<std::map<std::string, std::string>> ClickHouseTable::select(const std::string& query) const {
  const HttpAnswer answer = post("", query + " FORMAT JSON");
  if (answer.status != 200) fail(answer);
  auto tree = parse_json_answer(answer.body);
  std::vector<std::map<std::string, std::string>> rows;
  if (const auto data = tree.get_child_optional("data")) {
    for (const auto& [none, row] : *data) {
      auto& cells = rows.emplace_back();
      for (const auto& [name, cell] : row) cells[name] = cell.data();
    }
  }
  return rows;
}

std::optional<ClickHouseTable::Description> ClickHouseTable::describe() const {
  auto found =
      select(fmt::format("SELECT engine, engine_full, sorting_key FROM system.tables WHERE database = {} AND name = {}",
                         clickhouse_quoted(target_.database, '\''), clickhouse_quoted(target_.table, '\'')));
  if (found.empty()) return std::nullopt;
  Description table{.engine = found[0]["engine"]};
  for (const std::string_view part : clickhouse_list(found[0]["sorting_key"]))
    table.order.push_back(clickhouse_unquoted(part));
  if (table.replaces()) find_version_columns(found[0]["engine_full"], table);
  for (auto& column : select("DESCRIBE TABLE " + quoted_name_)) {
    if (column["default_type"] == "MATERIALIZED" || column["default_type"] == "ALIAS") continue;
    table.columns.emplace_back(column["name"], column["type"]);
    if (column["name"] == usual_deleted_column && table.deleted_column.empty()) table.deleted_column = column["name"];
    // As in a Distributed table over a ReplacingMergeTree.
    if (column["name"] == usual_version_column && table.version_column.empty()) table.version_column = column["name"];
  }
  return table;
}

void ClickHouseTable::create(const Schema& schema, const std::vector<std::string>& key) const {
  std::vector<std::string> columns;
  for (const Field& field : schema.fields()) {
    const DataType type = std::ranges::count(key, field.name) > 0 ? field.type.not_null() : field.type;
    columns.push_back(clickhouse_quoted(field.name) + ' ' + clickhouse_type_for(type, release_.first >= 22));
  }
  std::string engine = "MergeTree() ORDER BY tuple()";
  if (!key.empty()) {
    std::vector<std::string> order;
    order.reserve(key.size());
    for (const std::string& name : key) order.push_back(clickhouse_quoted(name));
    columns.push_back(fmt::format("{} UInt64, {} UInt8", usual_version_column, usual_deleted_column));
    const bool hides_deleted = release_ >= std::pair{23, 2};
    engine = fmt::format("ReplacingMergeTree({}{}) ORDER BY ({})", usual_version_column,
                         hides_deleted ? fmt::format(", {}", usual_deleted_column) : "", fmt::join(order, ", "));
  }
  const HttpAnswer answer = post("", fmt::format("CREATE TABLE IF NOT EXISTS {} ({}) ENGINE = {}", quoted_name_,
                                                 fmt::join(columns, ", "), engine));
  constexpr int exists_already = 57;
  if (answer.status != 200 && error_code_of(answer) != exists_already) fail(answer);
}

std::uint64_t ClickHouseTable::highest(const std::string& column) const {
  auto rows =
      select(fmt::format("SELECT toString(max({})) AS highest FROM {}", clickhouse_quoted(column), quoted_name_));
  return rows.empty() ? 0 : std::strtoull(rows[0]["highest"].c_str(), nullptr, 10);
}

std::optional<std::string> ClickHouseTable::insert(const std::vector<std::string>& columns, std::string_view rows,
                                                   const std::string& id) const {
  std::string statement = "INSERT INTO " + quoted_name_;
  for (const std::string& name : columns)
    statement += (&name == columns.data() ? " (" : ", ") + clickhouse_quoted(name);
  std::string parameters = "&query=" + url_escaped(statement + ") FORMAT RowBinary");
  if (release_ >= std::pair{22, 2}) parameters += "&insert_deduplication_token=" + id;
  const HttpAnswer answer = post(parameters, rows);
  if (answer.status == 200) return std::nullopt;
  if (!is_about_values(answer)) fail(answer);
  return words_of_answer(answer.body);
}

}  // namespace weir::detail
