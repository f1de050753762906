#include "redis_connection.hpp"

#include <fmt/format.h>
#include <hiredis/hiredis.h>

#include <csignal>
#include <span>
#include <utility>

namespace weir::detail {
namespace {

constexpr std::uint16_t usual_redis_port = 6379;

timeval as_timeval(Duration time) { return {time.count() / 1000, time.count() % 1000 * 1000}; }

/// hiredis writes with `write`, whose SIGPIPE would end a program that embeds Weir.
class NoSigpipe {
public:
  NoSigpipe() {
    sigemptyset(&pipe_);
    sigaddset(&pipe_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_, &before_);
  }
  ~NoSigpipe() {
    const timespec at_once{};
    sigtimedwait(&pipe_, nullptr, &at_once);
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

private:
  sigset_t pipe_{}, before_{};
};

std::string code_of(const std::string& error) { return error.substr(0, error.find(' ')); }

}  // namespace

ServerAddress redis_address(std::string_view text) {
  auto server = ServerAddress::parse(text, "redis://USER:PASSWORD@HOST:PORT/DATABASE");
  if (server.scheme != "redis" || server.host.empty() || !server.parameters.empty())
    throw UsageError{"a Redis address starts with redis://, has a host, and takes no parameter but timeout."};
  return server;
}

void append_name_part(std::string& name, std::string_view part, bool is_time) {
  name += ':';
  // So that ("a:b", "c") and ("a", "b:c") differ. A time's colons are always in the same places.
  for (const char c : part) {
    if (c == '%') name += "%25";
    else if (c == ':' && !is_time) name += "%3A";
    else name += c;
  }
}

void RedisCommands::add(const std::vector<std::string>& words) {
  fmt::format_to(std::back_inserter(bytes), "*{}\r\n", words.size());
  for (const auto& word : words) fmt::format_to(std::back_inserter(bytes), "${}\r\n{}\r\n", word.size(), word);
  ++count;
}

void RedisConnection::Close::operator()(redisContext* context) const { redisFree(context); }

void RedisConnection::hang_up(std::string_view cause) {
  const auto message = printable(cause);
  context_.reset();
  throw TransientError{message};
}

void RedisConnection::connect() {
  if (context_) return;
  context_.reset(redisConnectWithTimeout(server_.host.c_str(), server_.port == 0 ? usual_redis_port : server_.port,
                                         as_timeval(server_.connect_timeout())));
  if (!context_) throw std::bad_alloc{};
  // The timeout above is for connecting only.
  if (context_->err != 0 || redisSetTimeout(context_.get(), as_timeval(server_.connect_timeout())) != REDIS_OK)
    hang_up(context_->errstr);
  if (!server_.password.empty()) {
    const auto error =
        server_.user.empty() ? ask({"AUTH", server_.password}) : ask({"AUTH", server_.user, server_.password});
    // Only the code, since some errors repeat the command's arguments.
    if (error) hang_up(fmt::format("the server refuses the user or password ({})", code_of(*error)));
  }
  if (const auto error = server_.path.empty() ? ask({"PING"}) : ask({"SELECT", server_.path})) hang_up(*error);
  if (redisSetTimeout(context_.get(), as_timeval(server_.timeout)) != REDIS_OK) hang_up(context_->errstr);
}

std::optional<std::string> RedisConnection::ask(const std::vector<std::string>& words) {
  RedisCommands command;
  command.add(words);
  return exchange(command);
}

std::optional<std::string> RedisConnection::exchange(const RedisCommands& commands) {
  const NoSigpipe no_sigpipe;
  if (redisAppendFormattedCommand(context_.get(), commands.bytes.data(), commands.bytes.size()) != REDIS_OK)
    hang_up(context_->errstr);
  std::optional<std::string> first_error;
  for (std::size_t i = 0; i < commands.count; ++i) {
    void* received = nullptr;
    if (redisGetReply(context_.get(), &received) != REDIS_OK) {
      const bool timed_out = context_->err == REDIS_ERR_IO && errno == EAGAIN;
      hang_up(timed_out ? "the server did not answer in time" : context_->errstr);
    }
    const std::unique_ptr<redisReply, void (*)(void*)> reply{static_cast<redisReply*>(received), freeReplyObject};
    if (!first_error && reply->type == REDIS_REPLY_ERROR) first_error.emplace(reply->str, reply->len);
    if (reply->type != REDIS_REPLY_ARRAY) continue;
    RedisList& list = lists_.emplace_back();
    for (const redisReply* item : std::span{reply->element, reply->elements}) list.emplace_back(item->str, item->len);
  }
  return first_error;
}

std::vector<RedisList> RedisConnection::run(const RedisCommands& commands) {
  connect();
  lists_.clear();
  const auto error = exchange(commands);
  if (!error) return std::exchange(lists_, {});
  for (const auto* passing : {"LOADING", "BUSY", "OOM", "READONLY", "MASTERDOWN", "MISCONF", "NOREPLICAS"}) {
    if (code_of(*error) == passing) hang_up(*error);
  }
  context_.reset();
  throw Error{fmt::format("{}: the server refuses a command: {}.", server_.shown(), printable(*error))};
}

}  // namespace weir::detail
