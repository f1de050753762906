// Tables in ClickHouse and Doris, with the options of those projects' connectors for Flink. They are only written.

#include "connector.hpp"
#include "formats/src/text.hpp"
#include "weir/clickhouse.hpp"
#include "weir/doris.hpp"

namespace weir::detail::query {
namespace {

class WarehouseConnector final : public Connector {
public:
  using MakeSink = std::function<BuiltInSink(std::vector<std::string> key)>;

  WarehouseConnector(const TablePtr& declared, const Zone& zone, const MakeSink& make)
      : Connector{declared, zone}, sink_{make(primary_key_names())} {
    check_metadata({});
    takes = table->primary_key.empty() ? ChangeMode::inserts : ChangeMode::upserts;
    refuses_rows = true;
  }

  Cursor write(const Cursor& rows, const SchemaPtr& schema) const override {
    return write_to(rows, sink_, record_type(schema));
  }

private:
  BuiltInSink sink_;
};

std::string with_login_of(OptionReader& options, const std::string& url) {
  const auto user = options.text("username");
  const std::string password = options.text("password").value_or("");
  return user ? with_login(url, *user, password) : url;
}

}  // namespace

std::shared_ptr<Connector> clickhouse_connector(const TablePtr& table, const Zone& zone, OptionReader& options) {
  std::string url = options.required("url");
  if (url.starts_with("jdbc:")) url.erase(0, url.find(':') + 1);
  if (url.starts_with("ch://")) url.replace(0, 2, "clickhouse");
  const std::size_t server_end = std::min(url.find_first_of("/?", url.find("://") + 3), url.size());
  const std::size_t path_end = std::min(url.find('?', server_end), url.size());
  const auto database = options.text("database-name");
  if (database || path_end - server_end <= 1)
    url.replace(server_end, path_end - server_end, '/' + url_escaped(database.value_or("default")));

  ClickHouseSinkOptions sink{.create = options.flag("sink.create-table")};
  sink.batch_rows = options.number("sink.batch-size", 1).value_or(sink.batch_rows);
  sink.batch_age = options.duration("sink.flush-interval").value_or(sink.batch_age);
  options.not_needed({"sink.max-retries", "sink.update-strategy", "sink.partition-", "use-local"});
  if (options.flag("sink.ignore-delete")) options.lacks({"sink.ignore-delete"});
  return std::make_shared<WarehouseConnector>(table, zone, [&](std::vector<std::string> key) {
    sink.key = std::move(key);
    return clickhouse_sink(with_login_of(options, url), options.required("table-name"), sink);
  });
}

std::shared_ptr<Connector> doris_connector(const TablePtr& table, const Zone& zone, OptionReader& options) {
  // Of several frontends, the first is asked.
  std::string url = options.required("fenodes");
  url = url.substr(0, url.find(','));
  if (url.find("://") == npos) url.insert(0, "doris://");
  const std::string identifier = options.required("table.identifier");
  const std::size_t dot = identifier.find('.');
  if (dot == npos) throw options.mistake("table.identifier", "write it as DATABASE.TABLE.");
  url += '/' + url_escaped(identifier.substr(0, dot));

  DorisSinkOptions sink;
  sink.batch_rows = options.number("sink.buffer-flush.max-rows", 1).value_or(sink.batch_rows);
  sink.batch_age = options.duration("sink.buffer-flush.interval").value_or(sink.batch_age);
  if (!options.flag("sink.enable-delete", true)) options.lacks({"sink.enable-delete"});
  options.not_needed({"sink.label-prefix", "sink.enable-2pc", "sink.enable.batch-mode", "sink.max-retries",
                      "sink.buffer-", "sink.check-interval", "sink.properties.format",
                      "sink.properties.read_json_by_line", "sink.properties.column_separator",
                      "sink.properties.line_delimiter", "jdbc-url", "auto-redirect"});
  options.lacks({"sink.properties.partial_columns", "sink.properties.columns"});
  return std::make_shared<WarehouseConnector>(table, zone, [&](std::vector<std::string> key) {
    sink.key = std::move(key);
    return doris_sink(with_login_of(options, url), identifier.substr(dot + 1), sink);
  });
}

}  // namespace weir::detail::query
