#include <fmt/format.h>

#include <sstream>

#include "connector.hpp"
#include "connectors/sql/src/sql_lookup.hpp"
#include "formats/src/text.hpp"
#include "weir/sql.hpp"

namespace weir::detail::query {
namespace {

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) encoded += fmt::format("%{:02x}", static_cast<unsigned char>(c));
  return encoded;
}

class JdbcConnector final : public Connector {
public:
  JdbcConnector(const TablePtr& declared, const Zone& zone, OptionReader& options)
      : Connector{declared, zone}, name_{options.required("table-name")}, cache_{lookup_cache_of(options)} {
    answers_lookups = true;
    read_address(options);
    check_metadata({});
    for (const auto& stored : table->fields) {
      if (stored.field.type.is_nested() || is_binary(stored.field.type))
        throw lacking(table->name.place, "jdbc columns of the type " + stored.field.type.text());
    }
    options.not_needed({"driver", "connection.max-retry-timeout", "scan.fetch-size", "scan.auto-commit",
                        "sink.buffer-flush.", "sink.max-retries", "compatible-mode"});
    options.lacks({"scan.partition."});
    takes = table->primary_key.empty() ? ChangeMode::inserts : ChangeMode::upserts;
    refuses_rows = true;
    location = fmt::format("{} {}/", options.required("url"), name_);
  }

  std::vector<BuiltInSource> sources(const Columns& fields) const override {
    return {make_sql_source(address_, name_, {}, record_type(read_schema(fields)))};
  }

  LookupSetup lookup(const Columns& fields, const Columns& key) const override {
    LookupSetup setup = cache_;
    setup.make = sql_lookups(address_, name_, read_schema(fields), key);
    return setup;
  }

  Cursor write(const Cursor& rows, const SchemaPtr& schema) const override {
    return write_to(rows, sql_sink(address_, name_, {.key = primary_key_names()}), record_type(schema));
  }

private:
  /// Of a driver's parameters, those for the login, the schema and TLS count. The rest tune a client that is not there.
  void read_address(OptionReader& options) {
    const std::string url = options.required("url");
    std::string user = percent_encoded(options.text("username").value_or(""));
    std::string password = percent_encoded(options.text("password").value_or(""));
    address_ = url.substr(std::min(url.find(':') + 1, url.size()));
    if (url.starts_with("jdbc:sqlite:")) return;
    if (!url.starts_with("jdbc:postgresql://") && !url.starts_with("jdbc:mysql://") &&
        !url.starts_with("jdbc:mariadb://"))
      throw options.mistake(
          "url", "Weir's jdbc URLs start with jdbc:postgresql://, jdbc:mysql://, jdbc:mariadb:// or jdbc:sqlite:.");
    const std::size_t end = std::min(address_.find('?'), address_.size());
    std::istringstream parameters{address_.substr(std::min(end + 1, address_.size()))};
    address_.resize(end);
    for (std::string parameter; std::getline(parameters, parameter, '&');) {
      const std::string name = parameter.substr(0, parameter.find('='));
      const std::string value = parameter.substr(std::min(name.size() + 1, parameter.size()));
      const bool turns_off = same_name(value, "false") || same_name(value, "disabled") || same_name(value, "disable");
      if (name == "user") user = value;
      else if (name == "password") password = value;
      else if (name == "currentSchema" && name_.find('.') == npos) name_.insert(0, value + '.');
      else if (is_for_own_client(name)) address_.append(address_.size() == end ? "?" : "&").append(parameter);
      else if (in_capitals(name).find("SSL") != npos && !turns_off)
        throw options.mistake(
            "url", "for TLS, give sslmode for PostgreSQL or sslca for MySQL, in place of " + quote(name) + '.');
    }
    if (!user.empty()) address_.insert(address_.find("://") + 3, user + ':' + password + '@');
  }

  static bool is_for_own_client(const std::string& name) {
    return std::ranges::count(std::array{"timeout", "sslmode", "sslrootcert", "sslca", "sslcert", "sslkey"}, name) > 0;
  }

  std::string address_;
  std::string name_;
  LookupSetup cache_;
};

}  // namespace

std::shared_ptr<Connector> jdbc_connector(const TablePtr& table, const Zone& zone, OptionReader& options) {
  return std::make_shared<JdbcConnector>(table, zone, options);
}

}  // namespace weir::detail::query
