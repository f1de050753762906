#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "io/src/address.hpp"
#include "weir/error.hpp"

namespace soci {
class session;
}

namespace weir::detail {

enum class Dialect : std::uint8_t { postgresql, mysql, sqlite };

/// Values cross as text, which the server converts to and from its columns' types. Unset is NULL.
using SqlValue = std::optional<std::string>;
using SqlRow = std::vector<SqlValue>;

/// Throws UsageError unless `text` is a database's address.
ServerAddress database_address(std::string_view text);
Dialect dialect_of(const ServerAddress& server);

/// The server will never take one of a statement's values. It may well take the statement with others.
class RefusedValue : public Error {
public:
  RefusedValue(const std::string& server, std::string why) : Error{server + ": " + why + '.'}, cause{std::move(why)} {}
  std::string cause;
};

/// One connection, made when it is needed. What waiting may cure is a TransientError, and the rest an Error.
class Database {
public:
  explicit Database(ServerAddress server);
  ~Database();

  const ServerAddress& server() const { return server_; }
  Dialect dialect() const { return dialect_; }
  /// What stands for the next of a statement's values.
  std::string_view placeholder() const { return dialect_ == Dialect::sqlite ? "?" : ":v"; }
  std::string quoted(std::string_view name) const;

  void connect();
  /// Runs a statement whose rows have `width` values. A failure closes the connection, which rolls back.
  std::vector<SqlRow> run(const std::string& statement, const SqlRow& values = {}, std::size_t width = 0);
  /// Runs one that has the values of several rows. Those whose place in a row is set in `doubles` are bound as doubles,
  /// because SQLite's own conversion of text is not exact.
  void write_rows(const std::string& statement, const SqlRow& values, const std::vector<bool>& doubles);

private:
  std::vector<SqlRow> run(const std::string& statement, const SqlRow& values, std::size_t width,
                          const std::vector<bool>& doubles);
  void require_tls_if_asked();
  void check_fit(const std::string& statement, const SqlRow& values) const;

  ServerAddress server_;
  Dialect dialect_;
  std::unique_ptr<soci::session> session_;
  std::size_t largest_mysql_packet_ = std::numeric_limits<std::size_t>::max();
};

}  // namespace weir::detail
