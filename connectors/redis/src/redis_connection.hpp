#pragma once

#include <memory>
#include <vector>

#include "io/src/address.hpp"
#include "weir/error.hpp"

struct redisContext;

namespace weir::detail {

/// Throws UsageError unless `text` is a Redis server's address.
ServerAddress redis_address(std::string_view text);

/// Appends one value of a key to the name of a hash.
void append_name_part(std::string& name, std::string_view part, bool is_time);

/// A reply that is a list of strings.
using RedisList = std::vector<std::string>;

/// Commands in Redis's protocol, kept so that they can be sent again.
struct RedisCommands {
  std::string bytes;
  std::size_t count = 0;

  void add(const std::vector<std::string>& words);
};

/// One connection, made when it is needed. What waiting may cure is a TransientError, and the rest an Error.
class RedisConnection {
public:
  explicit RedisConnection(ServerAddress server) : server_{std::move(server)} {}

  const ServerAddress& server() const { return server_; }

  void connect();
  /// Sends all, then reads every reply. A failure closes the connection. Returns the replies that are lists.
  std::vector<RedisList> run(const RedisCommands& commands);

private:
  struct Close {
    void operator()(redisContext* context) const;
  };

  /// Returns the first error among the replies.
  std::optional<std::string> exchange(const RedisCommands& commands);
  std::optional<std::string> ask(const std::vector<std::string>& words);
  [[noreturn]] void hang_up(std::string_view cause);

  ServerAddress server_;
  std::unique_ptr<redisContext, Close> context_;
  std::vector<RedisList> lists_;
};

}  // namespace weir::detail
