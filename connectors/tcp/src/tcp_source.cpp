#include <fmt/format.h>

#include "formats/src/json_decoder.hpp"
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
            const TcpSourceOptions& options, RecordMaker maker)
      : context_{context}, connection_{server}, follow_{options.follow}, maker_{maker} {
    if (maker.type.info->kind != Kind::text) json_.emplace(*maker.type.info, options.format);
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
    std::optional<std::size_t> count;
    try {
      while ((count = receive()) > std::size_t{0}) {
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
    start_ = searched_ = end_;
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

  std::optional<std::size_t> receive() {
    if (unread().size() > longest_line) {
      throw Error{fmt::format("{}: the line is longer than {} MiB, which is the limit. Look for a missing line break.",
                              place(), longest_line >> 20)};
    }
    buffer_.erase(0, start_);
    searched_ -= start_;
    end_ -= std::exchange(start_, 0);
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
      start_ = ++searched_;
    }
    return count > 0;
  }

  void emit(std::string_view line, ReadCall& call) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (json_ && trim(line).empty()) return;
    void* record = maker_.add(call.batch);
    try {
      if (json_) json_->decode(line, record);
      else *static_cast<std::string*>(record) = line;
    } catch (const ValueError& error) {
      call.batch.truncate(call.batch.size() - 1);
      reject(line, error.cause, call);
    }
  }

  void reject(std::string_view line, const std::string& cause, ReadCall& call) const {
    call.reject({place(), cause, std::string{line}});
  }

  std::string place() const { return fmt::format("{}, line {}", connection_.server().shown(), line_); }

  InstanceContext& context_;
  TcpConnection connection_;
  bool follow_;
  RecordMaker maker_;
  std::optional<JsonDecoder> json_;
  Nanos reconnect_at_ = 0;
  std::uint64_t line_ = 1;
  /// Unread from `start_` to `end_`, with no line break before `searched_`.
  std::string buffer_;
  std::size_t start_ = 0, searched_ = 0, end_ = 0;
};

}  // namespace

TcpSourceBase::TcpSourceBase(const std::string& address, TcpSourceOptions options, RecordMaker maker)
    : server_{tcp_address(address)}, options_{std::move(options)}, maker_{maker} {
  check_format(options_.format, *maker_.type.info);
}

std::unique_ptr<AnyReader> TcpSourceBase::open_reader(const std::string& /*split*/, const std::string& /*position*/) {
  return std::make_unique<TcpReader>(*context_, server_, contact_, options_, maker_);
}

}  // namespace weir::detail
