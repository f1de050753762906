#include "database.hpp"

#include <fmt/format.h>
#include <mysqld_error.h>
#include <soci/mysql/soci-mysql.h>
#include <soci/postgresql/soci-postgresql.h>
#include <soci/soci.h>
#include <soci/sqlite3/soci-sqlite3.h>
#include <sys/socket.h>

#include <charconv>
#include <condition_variable>
#include <thread>

#include "formats/src/text.hpp"

namespace weir::detail {
namespace {

std::string whole_seconds(Duration time) {
  return std::to_string(std::chrono::ceil<std::chrono::seconds>(time).count());
}

/// The address's own parameters, and those of `defaults` that it leaves open and that have a value.
auto settings_of(const ServerAddress& server, std::map<std::string, std::string> defaults) {
  defaults.insert({{"host", server.host},
                   {"port", server.port == 0 ? "" : std::to_string(server.port)},
                   {"user", server.user},
                   {"password", server.password},
                   {"dbname", server.path},
                   {"connect_timeout", whole_seconds(server.connect_timeout())}});
  std::erase_if(defaults, [](const auto& setting) { return setting.second.empty(); });
  auto settings = server.parameters;
  settings.merge(defaults);
  return settings;
}

/// A URI, since SOCI splits the other form at spaces, even within quotes.
std::string postgresql_settings(const ServerAddress& server) {
  std::string text = "postgresql://";
  const auto append = [&](char separator, std::string_view part) {
    text += separator;
    for (const char c : part) text += fmt::format("%{:02x}", static_cast<unsigned char>(c));
  };
  for (const auto& [name, value] : settings_of(server, {{"client_encoding", "UTF8"}, {"application_name", "weir"}})) {
    append(text.ends_with('/') ? '?' : '&', name);
    append('=', value);
  }
  return text;
}

std::string mysql_settings(const ServerAddress& server) {
  const auto timeout = whole_seconds(server.timeout);
  std::string text;
  for (const auto& [name, value] :
       settings_of(server, {{"charset", "utf8mb4"}, {"read_timeout", timeout}, {"write_timeout", timeout}})) {
    text += name + "='";
    for (const char c : value) text += {'\\', c};
    text += "' ";
  }
  return text;
}

std::unique_ptr<soci::session> open_session(const ServerAddress& server) {
  const auto dialect = dialect_of(server);
  if (dialect == Dialect::postgresql)
    return std::make_unique<soci::session>(*soci::factory_postgresql(), postgresql_settings(server));
  if (dialect == Dialect::mysql) return std::make_unique<soci::session>(*soci::factory_mysql(), mysql_settings(server));
  return std::make_unique<soci::session>(
      *soci::factory_sqlite3(), fmt::format("timeout={} db=\"{}\"", whole_seconds(server.timeout), server.path));
}

/// Null for other databases.
PGconn* postgresql_connection(soci::session& session) {
  if (session.get_backend_name() != "postgresql") return nullptr;
  return static_cast<soci::postgresql_session_backend*>(session.get_backend())->conn_;
}

/// libpq has no timeout for a server that is connected and silent, so this thread breaks the connection instead.
std::jthread break_after(PGconn* connection, Duration timeout) {
  if (connection == nullptr) return {};
  // A duplicate, because libpq closes its own on an error, and the number may then be another file's.
  return std::jthread{[socket = ::dup(PQsocket(connection)), timeout](const std::stop_token& done) {
    std::mutex mutex;
    std::unique_lock lock{mutex};
    std::condition_variable_any{}.wait_for(lock, done, timeout, [] { return false; });
    if (!done.stop_requested()) ::shutdown(socket, SHUT_RDWR);
    ::close(socket);
  }};
}

bool may_pass(const soci::soci_error& error, soci::session& session) {
  if (auto* connection = postgresql_connection(session); connection != nullptr && PQstatus(connection) != CONNECTION_OK)
    return true;
  if (const auto* failure = dynamic_cast<const soci::postgresql_soci_error*>(&error)) {
    // Connection, rollback, resources, shutdown, system, a lock, and a standby that takes no writes.
    return std::ranges::any_of(std::array{"08", "40", "53", "57", "58", "55P03", "25006"},
                               [&](const char* code) { return failure->sqlstate().starts_with(code); });
  }
  if (const auto* failure = dynamic_cast<const soci::mysql_soci_error*>(&error)) {
    constexpr int connection_killed = 1927, idle_too_long = 4031;
    constexpr std::array passing{CR_SERVER_GONE_ERROR, CR_SERVER_LOST,       CR_SERVER_LOST_EXTENDED,
                                 ER_SERVER_SHUTDOWN,   ER_QUERY_INTERRUPTED, ER_LOCK_DEADLOCK,
                                 ER_LOCK_WAIT_TIMEOUT, ER_DISK_FULL,         ER_OPTION_PREVENTS_STATEMENT,
                                 connection_killed,    idle_too_long,        CR_SSL_CONNECTION_ERROR};
    return std::ranges::count(passing, static_cast<int>(failure->err_num_)) > 0;
  }
  const auto* failure = dynamic_cast<const soci::sqlite3_soci_error*>(&error);
  return failure != nullptr &&
         std::ranges::count(std::array{SQLITE_BUSY, SQLITE_LOCKED, SQLITE_FULL}, failure->result() & 0xff) > 0;
}

bool is_fault_of_a_value(const soci::soci_error& error) {
  if (const auto* failure = dynamic_cast<const soci::postgresql_soci_error*>(&error)) {
    // Data, a constraint, two rows whose keys the server takes for one, and an index's limit.
    return std::ranges::any_of(std::array{"22", "23", "21000", "54000"},
                               [&](const char* code) { return failure->sqlstate().starts_with(code); });
  }
  if (const auto* failure = dynamic_cast<const soci::mysql_soci_error*>(&error)) {
    constexpr int check_failed = 3819, mariadb_check_failed = 4025;
    constexpr std::array codes{ER_BAD_NULL_ERROR,         ER_DUP_ENTRY,
                               ER_WARN_DATA_OUT_OF_RANGE, WARN_DATA_TRUNCATED,
                               ER_TRUNCATED_WRONG_VALUE,  ER_TRUNCATED_WRONG_VALUE_FOR_FIELD,
                               ER_DATA_TOO_LONG,          ER_ROW_IS_REFERENCED_2,
                               ER_NO_REFERENCED_ROW_2,    check_failed,
                               mariadb_check_failed};
    return std::ranges::count(codes, static_cast<int>(failure->err_num_)) > 0;
  }
  const auto* failure = dynamic_cast<const soci::sqlite3_soci_error*>(&error);
  return failure != nullptr && std::ranges::count(std::array{SQLITE_CONSTRAINT, SQLITE_MISMATCH, SQLITE_TOOBIG},
                                                  failure->result() & 0xff) > 0;
}

/// The server's own words. SOCI's `what` would add the whole statement and every value.
std::string cause_of(const soci::soci_error& error) {
  const auto message = error.get_error_message();
  std::string cause;
  for (const char c : trim(message)) {
    const bool space = c == '\n' || c == '\t' || c == ' ';
    if (!space || !cause.ends_with(' ')) cause += space ? ' ' : c;
  }
  if (cause.ends_with('.')) cause.pop_back();
  return printable(cause.substr(0, 600));
}

std::vector<SqlRow> execute(soci::session& session, const std::string& text, const SqlRow& values, std::size_t width,
                            const std::vector<bool>& doubles) {
  const std::string nothing;
  std::vector<double> numbers(doubles.empty() ? 0 : values.size());
  std::vector<soci::indicator> given(values.size()), got(width);
  std::vector<std::string> cells(width);
  soci::statement statement{session};
  for (std::size_t i = 0; i < values.size(); ++i) {
    given[i] = values[i] ? soci::i_ok : soci::i_null;
    const std::string& value = values[i] ? *values[i] : nothing;
    if (doubles.empty() || !doubles[i % doubles.size()]) {
      statement.exchange(soci::use(value, given[i]));
      continue;
    }
    std::from_chars(value.data(), value.data() + value.size(), numbers[i]);
    statement.exchange(soci::use(numbers[i], given[i]));
  }
  for (std::size_t i = 0; i < width; ++i) statement.exchange(soci::into(cells[i], got[i]));
  statement.alloc();
  statement.prepare(text, soci::details::st_one_time_query);
  statement.define_and_bind();
  std::vector<SqlRow> rows;
  for (bool more = statement.execute(true); more && width > 0; more = statement.fetch()) {
    auto& row = rows.emplace_back(width);
    for (std::size_t i = 0; i < width; ++i) {
      if (got[i] != soci::i_null) row[i] = cells[i];
    }
  }
  return rows;
}

}  // namespace

ServerAddress database_address(std::string_view text) {
  constexpr std::string_view example = "postgresql://USER:PASSWORD@HOST:PORT/DATABASE, mysql://... or sqlite:PATH";
  if (constexpr std::string_view sqlite = "sqlite:"; text.starts_with(sqlite)) {
    text.remove_prefix(sqlite.size() + (text.starts_with("sqlite://") ? 2 : 0));
    if (text.empty() || text.find('"') != std::string_view::npos)
      throw UsageError{"the path of an SQLite database must not be empty or hold a double quote."};
    return {.scheme = "sqlite", .path = std::string{text}};
  }
  auto server = ServerAddress::parse(text, example);
  if (dialect_of(server) == Dialect::sqlite)
    throw UsageError{fmt::format("the database's address has an unknown scheme. Write it like {}", example)};
  // The client would go on in a new session, without the first half of the transaction.
  if (server.parameters.contains("reconnect"))
    throw UsageError{"Weir connects to a database again by itself. Leave out the parameter reconnect."};
  return server;
}

Dialect dialect_of(const ServerAddress& server) {
  if (server.scheme == "postgresql" || server.scheme == "postgres") return Dialect::postgresql;
  return server.scheme == "mysql" || server.scheme == "mariadb" ? Dialect::mysql : Dialect::sqlite;
}

Database::Database(ServerAddress server) : server_{std::move(server)}, dialect_{dialect_of(server_)} {}

Database::~Database() = default;

std::string Database::quoted(std::string_view name) const {
  const bool mysql = dialect_ == Dialect::mysql;
  // SOCI looks for placeholders and strings even between MySQL's backticks.
  if (name.find('\0') != std::string_view::npos || (mysql && name.find_first_of(":'\\") != std::string_view::npos))
    throw Error{fmt::format("the name {} has a zero byte or, for MySQL, one of : ' \\. Use another.", quote(name))};
  const char mark = mysql ? '`' : '"';
  std::string text{mark};
  for (const char c : name) text.append(c == mark ? 2 : 1, c);
  return text + mark;
}

void Database::connect() {
  if (session_) return;
  try {
    session_ = open_session(server_);
  } catch (const soci::soci_error& error) {
    throw TransientError{cause_of(error)};
  }
  if (dialect_ == Dialect::postgresql) {
    run("SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET client_min_messages = error; SET statement_timeout = " +
        std::to_string(server_.timeout.count()));
  } else if (dialect_ == Dialect::mysql) {
    require_tls_if_asked();
    // Unless it is strict, MySQL cuts values to fit.
    run("SET time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO', autocommit = 1");
    largest_mysql_packet_ = std::stoull(run("SELECT @@max_allowed_packet", {}, 1).at(0)[0].value());
  }
}

/// MariaDB's client goes on in plain text if the server offers nothing else.
void Database::require_tls_if_asked() {
  const auto asks_for_tls = [](const auto& parameter) { return parameter.first.starts_with("ssl"); };
  if (std::ranges::none_of(server_.parameters, asks_for_tls)) return;
  const auto cipher = run("SHOW SESSION STATUS LIKE 'Ssl_cipher'", {}, 2);
  if (!cipher.empty() && !cipher[0][1].value_or("").empty()) return;
  session_.reset();
  throw Error{
      server_.shown() +
      ": the address asks for TLS, and the server offers none. Turn it on there, or leave out the ssl parameters."};
}

/// libpq would cut text at a zero byte, and MySQL answers a long statement by hanging up, which looks like an outage.
void Database::check_fit(const std::string& statement, const SqlRow& values) const {
  std::size_t bytes = statement.size();
  for (const auto& value : values) {
    if (!value) continue;
    if (dialect_ == Dialect::postgresql && value->find('\0') != std::string::npos)
      throw RefusedValue{server_.shown(), "PostgreSQL cannot store the zero byte in " + quote(*value)};
    // Escapes may double it.
    bytes += 2 * value->size() + 2;
  }
  if (bytes > largest_mysql_packet_)
    throw RefusedValue{server_.shown(), fmt::format("a row is too long. Raise max_allowed_packet above {}", bytes)};
}

std::vector<SqlRow> Database::run(const std::string& statement, const SqlRow& values, std::size_t width) {
  return run(statement, values, width, {});
}

void Database::write_rows(const std::string& statement, const SqlRow& values, const std::vector<bool>& doubles) {
  run(statement, values, 0, doubles);
}

std::vector<SqlRow> Database::run(const std::string& statement, const SqlRow& values, std::size_t width,
                                  const std::vector<bool>& doubles) {
  connect();
  try {
    check_fit(statement, values);
    const auto watch = break_after(postgresql_connection(*session_), server_.timeout);
    return execute(*session_, statement, values, width, doubles);
  } catch (const RefusedValue&) {
    session_.reset();
    throw;
  } catch (const soci::soci_error& error) {
    const auto failed = std::move(session_);
    if (may_pass(error, *failed)) throw TransientError{cause_of(error)};
    if (is_fault_of_a_value(error)) throw RefusedValue{server_.shown(), cause_of(error)};
    throw Error{fmt::format("{}: {}.", server_.shown(), cause_of(error))};
  }
}

}  // namespace weir::detail
