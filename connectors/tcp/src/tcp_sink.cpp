#include <fmt/format.h>

#include <thread>

#include "connectors/common/src/first_contact.hpp"
#include "formats/src/format.hpp"
#include "tcp_connection.hpp"
#include "weir/error.hpp"
#include "weir/tcp.hpp"

namespace weir {
namespace detail {
namespace {

constexpr std::size_t bytes_per_send = 256 << 10;

/// Keeps each line until the server's machine has acknowledged it, and sends it again on a new connection.
class TcpSink final : public AnySink {
public:
  TcpSink(const ServerAddress& server, FirstContact contact, const RecordType& type)
      : connection_{server}, contact_{std::move(contact)}, encoder_{make_encoder(Format::json, type)} {}

  std::string built_in_kind() const override { return "TCP"; }

  void open(InstanceContext& context) override {
    context_ = &context;
    contact_.make(context, connection_.server(), [&] { connection_.connect(); });
  }

  void write_batch(Batch& batch, std::size_t from, std::size_t to) override {
    while (from < to) {
      from = encoder_->encode_chunk(batch, from, to, lines_, sent_ + bytes_per_send);
      if (lines_.size() - sent_ >= bytes_per_send) flush();
    }
  }

  void flush() override {
    if (!lines_.empty()) context_->retry(connection_.server().shown(), [&] { send(); });
  }

  std::string prepare(CheckpointId /*id*/) override {
    context_->retry(connection_.server().shown(), [&] {
      // Nothing signals an acknowledgement.
      for (Duration waited{0}; !lines_.empty(); ++waited) {
        if (waited > patience()) throw TransientError{"the server is not reading"};
        if (waited > Duration::zero()) std::this_thread::sleep_for(Duration{1});
        send();
      }
    });
    return {};
  }

private:
  /// How long to wait before there is a finding. The connection is kept, so this can be short.
  Duration patience() const { return connection_.server().connect_timeout(); }

  void send() {
    if (!connection_.is_open()) {
      sent_ = 0;
      connection_.connect();
      log(LogLevel::warning,
          fmt::format("{}: connected again. Lines that the server had received and not yet read are lost.",
                      connection_.server().shown()));
    }
    while (sent_ < lines_.size()) {
      const auto taken = connection_.write(std::string_view{lines_}.substr(sent_), patience());
      if (taken == 0) throw TransientError{"the server is not reading"};
      sent_ += taken;
    }
    const auto acknowledged = sent_ - std::min(sent_, connection_.unacknowledged());
    const auto whole_lines = std::string_view{lines_}.substr(0, acknowledged).rfind('\n') + 1;
    lines_.erase(0, whole_lines);
    sent_ -= whole_lines;
    // Closing a socket with unread input would reset the connection.
    std::array<char, 4096> replies{};
    while (connection_.read(replies) == replies.size()) {
    }
  }

  TcpConnection connection_;
  FirstContact contact_;
  std::unique_ptr<Encoder> encoder_;
  InstanceContext* context_ = nullptr;
  std::string lines_;
  /// How much of `lines_` the present connection has taken.
  std::size_t sent_ = 0;
};

}  // namespace
}  // namespace detail

detail::BuiltInSink tcp_sink(std::string address) {
  return detail::BuiltInSink{[address = std::move(address)](const detail::RecordType& type) {
    return [server = detail::tcp_address(address), contact = detail::FirstContact{}, type] {
      return std::make_unique<detail::TcpSink>(server, contact, type);
    };
  }};
}

}  // namespace weir
