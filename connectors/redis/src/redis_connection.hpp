#pragma once

#include <memory>
#include <vector>

#include "io/src/address.hpp"
#include "weir/error.hpp"

struct redisContext;

namespace weir::detail {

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
  /// Sends all, then reads every reply. A failure closes the connection.
  void run(const RedisCommands& commands);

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
};

}  // namespace weir::detail
