#include "producer.hpp"

namespace weir::detail {
namespace {

using ErrorPtr = KafkaOwned<rd_kafka_error_t, rd_kafka_error_destroy>;

KafkaSettings producer_defaults(bool transactional) {
  KafkaSettings settings{{"partitioner", "murmur2_random"}, {"queue.buffering.max.kbytes", "32768"}};
  // Outside a transaction a message waits for as long as the broker is away.
  if (!transactional) settings["message.timeout.ms"] = "0";
  return settings;
}

KafkaSettings producer_settings(const std::string& transactional_id) {
  KafkaSettings settings{{"enable.idempotence", "true"}};
  if (!transactional_id.empty()) settings["transactional.id"] = transactional_id;
  return settings;
}

}  // namespace

KafkaProducer::KafkaProducer(InstanceContext& context, const KafkaEndpoint& endpoint,
                             const std::string& transactional_id)
    : context_{context},
      client_{RD_KAFKA_PRODUCER, endpoint, producer_defaults(!transactional_id.empty()),
              producer_settings(transactional_id)},
      topic_{client_.topic(endpoint.topic)},
      writing_{"write to topic " + quote(endpoint.topic)} {
  if (transactional_id.empty()) return;
  // Until it knows a broker, librdkafka looks for the coordinator only twice a second.
  client_.count_partitions(endpoint.topic);
  transact("start transactions", [&] { return rd_kafka_init_transactions(client_.get(), kafka_patience_ms); });
}

void KafkaProducer::fail(rd_kafka_resp_err_t code, std::string_view action, std::string_view detail) {
  // A failed message is the cause of whatever fails after it.
  rd_kafka_poll(client_.get(), 0);
  if (client_.delivery_error() != RD_KAFKA_RESP_ERR_NO_ERROR) client_.fail(client_.delivery_error(), writing_);
  client_.fail(code, action, detail);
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

  auto code = RD_KAFKA_RESP_ERR_NO_ERROR;
  const auto offer = [&] {
    code = rd_kafka_producev(
        client_.get(), RD_KAFKA_V_RKT(topic), RD_KAFKA_V_PARTITION(partition), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
        RD_KAFKA_V_KEY(data(message.key), size(message.key)),
        RD_KAFKA_V_VALUE(data(message.value), size(message.value)), RD_KAFKA_V_HEADERS(headers.get()), RD_KAFKA_V_END);
    return code != RD_KAFKA_RESP_ERR__QUEUE_FULL;
  };
  if (!offer()) {
    context_.retry(client_.server(), [&] {
      while (!offer()) {
        if (rd_kafka_poll(client_.get(), kafka_patience_ms) == 0) client_.fail(RD_KAFKA_RESP_ERR__TIMED_OUT, writing_);
      }
    });
  }
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) fail(code, writing_);
  // The message owns its headers only once it is taken.
  std::ignore = headers.release();
}

void KafkaProducer::check_deliveries() {
  rd_kafka_poll(client_.get(), 0);
  if (client_.delivery_error() != RD_KAFKA_RESP_ERR_NO_ERROR) client_.fail(client_.delivery_error(), writing_);
}

void KafkaProducer::await_deliveries() {
  context_.retry(client_.server(), [&] {
    const auto code = rd_kafka_flush(client_.get(), kafka_patience_ms);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) client_.fail(code, writing_);
  });
  check_deliveries();
}

void KafkaProducer::begin() {
  transact("begin a transaction", [&] { return rd_kafka_begin_transaction(client_.get()); });
}

void KafkaProducer::commit() {
  await_deliveries();
  // Never resumed after a timeout: librdkafka warns that its state may then be off.
  const ErrorPtr error{rd_kafka_commit_transaction(client_.get(), kafka_patience_ms)};
  if (error) fail(rd_kafka_error_code(error.get()), "commit a transaction", rd_kafka_error_string(error.get()));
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
