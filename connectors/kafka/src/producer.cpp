#include "producer.hpp"

#include <lz4.h>

#include <thread>

#include "core/src/invariant.hpp"

namespace weir::detail {
namespace {

/// At most this many bytes go around a batch's messages, around a message's parts, and around a header's.
constexpr std::int64_t batch_overhead = 61;
constexpr std::int64_t message_overhead = 36;
constexpr std::int64_t header_overhead = 10;

using ErrorPtr = KafkaOwned<rd_kafka_error_t, rd_kafka_error_destroy>;

KafkaSettings producer_defaults(const InstanceContext& context, const KafkaTarget& target, bool transactional) {
  // The topic's limit is on a batch, however small its messages are.
  const std::int64_t largest = std::min(target.largest_message, target.limits.largest_batch) - batch_overhead;
  KafkaSettings settings{
      {"partitioner", "murmur2_random"},
      {"queue.buffering.max.kbytes",
       kafka_queue_kibibytes(context, 32 << 20, 2 * static_cast<std::size_t>(target.largest_message))},
      {"batch.size", std::to_string(std::clamp<std::int64_t>(largest, 1, 1'000'000))}};
  // Outside a transaction a message waits for as long as the broker is away.
  if (!transactional) settings["message.timeout.ms"] = "0";
  return settings;
}

KafkaSettings producer_settings(const std::string& transactional_id) {
  KafkaSettings settings{{"enable.idempotence", "true"}};
  if (!transactional_id.empty()) settings["transactional.id"] = transactional_id;
  return settings;
}

bool is_topic_deleted(KafkaClient& client) {
  const Nanos until = system_clock().steady() + unknown_topic_patience;
  while (client.count_partitions(client.endpoint().topic) == 0) {
    if (system_clock().steady() >= until) return true;
    std::this_thread::sleep_for(Duration{250});
  }
  return false;
}

/// None of Kafka's codecs does much worse than LZ4, and the eighth is for that.
std::int64_t bytes_saved_by_compression(const std::string& value) {
  const int size = static_cast<int>(value.size());
  std::string packed(LZ4_compressBound(size), '\0');
  const std::int64_t packed_size =
      LZ4_compress_default(value.data(), packed.data(), size, static_cast<int>(packed.size()));
  return size - (packed_size + packed_size / 8);
}

}  // namespace

KafkaTarget KafkaTarget::of(KafkaClient& client) {
  KafkaTarget target{client.endpoint(), ensure_output_topic(client), client.number_setting("message.max.bytes")};
  const auto compresses = [](const auto& setting) {
    return setting.first.starts_with("compression.") && setting.second != "none";
  };
  target.compressed = std::ranges::any_of(target.endpoint.settings, compresses);
  return target;
}

std::optional<BadRecord> KafkaTarget::refusal_of(const KafkaOutgoing& message) const {
  const auto size = [](const std::optional<std::string>& text) { return text ? std::ssize(*text) : 0; };
  std::int64_t bytes = batch_overhead + message_overhead + size(message.key) + size(message.value);
  for (const auto& [name, value] : message.headers) bytes += header_overhead + std::ssize(name) + std::ssize(value);
  const auto refusal = [&](std::string cause) {
    return BadRecord{"topic " + endpoint.topic, std::move(cause), message.value.value_or("")};
  };
  const auto too_large = [&](std::string_view setting, std::int64_t limit) {
    return refusal(fmt::format("the message is too large: its {} bytes are above {}, {}", bytes, setting, limit));
  };
  if (limits.needs_keys && !message.key)
    return refusal("the message has no key, which a compacted topic needs. Give one with --key, or the option key");
  if (bytes > largest_message) return too_large("the setting message.max.bytes", largest_message);
  // The topic's limit is on the compressed size.
  if (bytes > limits.largest_batch && compressed && message.value) bytes -= bytes_saved_by_compression(*message.value);
  if (bytes > limits.largest_batch) return too_large("the topic's max.message.bytes", limits.largest_batch);
  return std::nullopt;
}

KafkaProducer::KafkaProducer(InstanceContext& context, const KafkaTarget& target, const std::string& transactional_id)
    : context_{context},
      limits_{target.limits},
      now_{context.internals().clock.wall()},
      client_{RD_KAFKA_PRODUCER, target.endpoint, producer_defaults(context, target, !transactional_id.empty()),
              producer_settings(transactional_id)},
      topic_{client_.topic(target.endpoint.topic)},
      writing_{"write to topic " + quote(target.endpoint.topic)} {
  if (transactional_id.empty()) return;
  // Until it knows a broker, librdkafka looks for the coordinator only twice a second.
  client_.count_partitions(target.endpoint.topic);
  transact("start transactions", [&] { return rd_kafka_init_transactions(client_.get(), kafka_patience_ms); });
}

void KafkaProducer::fail(rd_kafka_resp_err_t code, std::string_view action, std::string_view detail) {
  rd_kafka_poll(client_.get(), 0);
  try {
    client_.fail(code, action, detail);
  } catch (const TransientError&) {
    if (is_topic_deleted(client_))
      throw Error{fmt::format("{}: topic {} has been deleted. A rerun creates it again.", client_.server(),
                              quote(client_.endpoint().topic))};
    // A failed message is the cause of whatever fails after it.
    if (client_.delivery_error() != RD_KAFKA_RESP_ERR_NO_ERROR) client_.fail(client_.delivery_error(), writing_);
    throw;
  }
}

/// Zero has the client take the present time.
Millis KafkaProducer::timestamp_for(Millis time) {
  constexpr Millis margin = 60'000;
  constexpr Millis year_10000 = 253'402'300'800'000;
  if (time <= 0 || time >= year_10000) return 0;
  if (now_ - time < limits_.oldest - margin && time - now_ < limits_.newest) return time;
  if (!warned_of_timestamps_) {
    warn_once(fmt::format(
        "topic {} might refuse, or soon delete, messages with the event time of these records, so they get the present "
        "time. To keep their own, raise its retention.ms or its limits on timestamps, and allow DescribeConfigs on it.",
        quote(client_.endpoint().topic)));
  }
  warned_of_timestamps_ = true;
  return 0;
}

void KafkaProducer::send(const std::string& topic, std::int32_t partition, const KafkaOutgoing& message) {
  send(client_.topic(topic).get(), partition, message);
}

void KafkaProducer::send(rd_kafka_topic_t* topic, std::int32_t partition, const KafkaOutgoing& message) {
  const auto data = [](const std::optional<std::string>& text) {
    return text ? const_cast<char*>(text->data()) : nullptr;
  };
  const auto size = [](const std::optional<std::string>& text) { return text ? text->size() : 0; };
  KafkaOwned<rd_kafka_headers_t, rd_kafka_headers_destroy> headers;
  if (!message.headers.empty()) headers.reset(rd_kafka_headers_new(message.headers.size()));
  for (const auto& [name, value] : message.headers)
    rd_kafka_header_add(headers.get(), name.data(), std::ssize(name), value.data(), std::ssize(value));

  const std::int64_t time = timestamp_for(message.time);
  auto code = RD_KAFKA_RESP_ERR_NO_ERROR;
  const auto offer = [&] {
    code = rd_kafka_producev(client_.get(), RD_KAFKA_V_RKT(topic), RD_KAFKA_V_PARTITION(partition),
                             RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
                             RD_KAFKA_V_KEY(data(message.key), size(message.key)),
                             RD_KAFKA_V_VALUE(data(message.value), size(message.value)),
                             RD_KAFKA_V_HEADERS(headers.get()), RD_KAFKA_V_TIMESTAMP(time), RD_KAFKA_V_END);
    return code != RD_KAFKA_RESP_ERR__QUEUE_FULL;
  };
  if (!offer()) {
    context_.retry(client_.server(), [&] {
      while (!offer()) {
        if (rd_kafka_poll(client_.get(), kafka_patience_ms) == 0) client_.fail(RD_KAFKA_RESP_ERR__TIMED_OUT, writing_);
      }
    });
  }
  // The transaction has failed already, and its commit will say why.
  if (code == RD_KAFKA_RESP_ERR__STATE) {
    const ErrorPtr reason{rd_kafka_commit_transaction(client_.get(), kafka_patience_ms)};
    if (reason) code = rd_kafka_error_code(reason.get());
  }
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) fail(code, writing_);
  // The message owns its headers only once it is taken.
  std::ignore = headers.release();
}

void KafkaProducer::check_deliveries() {
  now_ = context_.internals().clock.wall();
  rd_kafka_poll(client_.get(), 0);
  if (client_.delivery_error() != RD_KAFKA_RESP_ERR_NO_ERROR) fail(client_.delivery_error(), writing_);
}

void KafkaProducer::await_deliveries() {
  context_.retry(client_.server(), [&] {
    const auto code = rd_kafka_flush(client_.get(), kafka_patience_ms);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) client_.fail(code, writing_);
  });
  check_deliveries();
}

void KafkaProducer::begin() {
  now_ = context_.internals().clock.wall();
  transact("begin a transaction", [&] { return rd_kafka_begin_transaction(client_.get()); });
}

void KafkaProducer::commit() {
  try {
    await_deliveries();
  } catch (const TransientError&) {
    // When the transaction was refused, its messages are only purged. The commit's error has the reason.
    if (client_.delivery_error() != RD_KAFKA_RESP_ERR__PURGE_QUEUE) throw;
  }
  // Never resumed after a timeout: librdkafka warns that its state may then be off.
  const ErrorPtr error{rd_kafka_commit_transaction(client_.get(), kafka_patience_ms)};
  if (error) fail(rd_kafka_error_code(error.get()), "commit a transaction", rd_kafka_error_string(error.get()));
  invariant(client_.delivery_error() == RD_KAFKA_RESP_ERR_NO_ERROR,
            "a transaction that lost a message is not committed");
}

/// A call that has timed out goes on in the background, and is resumed by making it again.
void KafkaProducer::transact(std::string_view action, FunctionRef<rd_kafka_error_t*()> call) {
  ErrorPtr error;
  context_.retry(client_.server(), [&] {
    error.reset(call());
    if (error && rd_kafka_error_is_retriable(error.get()) != 0)
      client_.fail(rd_kafka_error_code(error.get()), action, rd_kafka_error_string(error.get()));
  });
  if (error) fail(rd_kafka_error_code(error.get()), action, rd_kafka_error_string(error.get()));
}

}  // namespace weir::detail
