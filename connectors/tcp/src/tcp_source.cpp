#include <fmt/format.h>

#include "connectors/common/src/first_contact.hpp"
#include "formats/src/format.hpp"
#include "tcp_connection.hpp"
#include "weir/error.hpp"
#include "weir/tcp.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t bytes_per_receive = 64 << 10;
constexpr std::size_t longest_line = 16 << 20;
/// Keeps a server that accepts and closes at once from being called in a tight loop.
constexpr Nanos pause_before_reconnecting = 200 * nanos_per_milli;

class TcpReader final : public AnyReader {
public:
  TcpReader(InstanceContext& context, const ServerAddress& server, const FirstContact& contact,
            const TcpSourceOptions& options, const RecordType& type)
      : context_{context},
        connection_{server},
        follow_{options.follow},
        decoder_{make_decoder(Format::plain, type, options.format)} {
    contact.make(context, server, [&] { connection_.connect(); });
  }

  std::string position() const override { return {}; }

  bool wait(Duration longest) override {
    if (connection_.is_open()) connection_.wait_to_read(longest);
    return connection_.is_open();
  }

  ReadStatus read_records(ReadCall& call) override {
    if (emit_lines(call)) return ReadStatus::more;
    if (!connection_.is_open() && !reconnect()) return ReadStatus::caught_up;
    try {
      auto count = receive();
      for (; count.value_or(0) > 0; count = receive()) {
        if (emit_lines(call)) return ReadStatus::more;
      }
      if (count) return ReadStatus::caught_up;
      if (!follow_) {
        if (!unread().empty()) emit(unread(), call);
        return ReadStatus::end;
      }
    } catch (const TransientError& error) {
      log(LogLevel::warning, fmt::format("{}: the connection broke, and lines on their way may be lost: {}.",
                                         connection_.server().shown(), error.what()));
    }
    connection_.close();
    reconnect_at_ = context_.internals().clock.steady() + pause_before_reconnecting;
    if (!unread().empty()) reject(unread(), "the connection ended within this line", call);
    start_ = end_;
    searched_ = end_;
    return ReadStatus::more;
  }

private:
  std::string_view unread() const { return {buffer_.data() + start_, end_ - start_}; }

  bool reconnect() {
    if (context_.internals().clock.steady() < reconnect_at_) return false;
    context_.retry(connection_.server().shown(), [&] { connection_.connect(); });
    line_ = 1;
    return true;
  }

  /// How many bytes came. Unset once the server has sent all that it will.
  std::optional<std::size_t> receive() {
    if (unread().size() > longest_line) {
      throw Error{fmt::format("{}: the line is longer than {} MiB, which is the limit. Look for a missing line break.",
                              place(), longest_line >> 20)};
    }
    buffer_.erase(0, start_);
    searched_ -= start_;
    end_ -= start_;
    start_ = 0;
    buffer_.resize(end_ + bytes_per_receive + text_padding);
    const auto count = connection_.read({buffer_.data() + end_, bytes_per_receive});
    end_ += count.value_or(0);
    return count;
  }

  /// Whether there was a whole line.
  bool emit_lines(ReadCall& call) {
    std::size_t count = 0;
    for (; count < call.limit; ++count, ++line_) {
      searched_ = std::min(std::string_view{buffer_.data(), end_}.find('\n', searched_), end_);
      if (searched_ == end_) break;
      emit(unread().substr(0, searched_ - start_), call);
      ++searched_;
      start_ = searched_;
    }
    return count > 0;
  }

  void emit(std::string_view line, ReadCall& call) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (const auto error = decoder_->decode_line(line, call.batch)) reject(line, error->cause, call);
  }

  void reject(std::string_view line, const std::string& cause, ReadCall& call) const {
    call.reject({place(), cause, std::string{line}});
  }

  std::string place() const { return fmt::format("{}, line {}", connection_.server().shown(), line_); }

  InstanceContext& context_;
  TcpConnection connection_;
  bool follow_;
  std::unique_ptr<Decoder> decoder_;
  Nanos reconnect_at_ = 0;
  std::uint64_t line_ = 1;
  /// Unread from `start_` to `end_`, with no line break before `searched_`.
  std::string buffer_;
  std::size_t start_ = 0, searched_ = 0, end_ = 0;
};

class TcpSource final : public AnySource {
public:
  TcpSource(const std::string& address, TcpSourceOptions options, RecordType type)
      : server_{tcp_address(address)}, options_{std::move(options)}, type_{std::move(type)} {
    check_format(options_.format, type_);
  }

  Traits traits() const override { return {.replayable = false}; }
  std::vector<std::string> splits(const SplitRequest& /*request*/) override { return {"connection"}; }
  void start(InstanceContext& context) override { context_ = &context; }

  std::unique_ptr<AnyReader> open_reader(const std::string& /*split*/, const std::string& /*position*/) override {
    return std::make_unique<TcpReader>(*context_, server_, contact_, options_, type_);
  }

private:
  ServerAddress server_;
  FirstContact contact_;
  TcpSourceOptions options_;
  RecordType type_;
  InstanceContext* context_ = nullptr;
};

}  // namespace

BuiltInSource make_tcp_source(const std::string& address, const TcpSourceOptions& options, const RecordType& type) {
  return BuiltInSource::of(TcpSource{address, options, type});
}

}  // namespace weir::detail
