#pragma once

#include "client.hpp"

namespace weir::detail {

/// A message on its way out. Checkpoints hold these, so the fields are a stored format.
struct KafkaOutgoing {
  std::optional<std::string> key;
  std::optional<std::string> value;
  std::vector<std::pair<std::string, std::string>> headers;
  WEIR_FIELDS(KafkaOutgoing, key, value, headers)
};

/// An idempotent producer. Its calls wait, with a finding, for a server that is away. After one has thrown, what
/// became of the messages is unknown and the producer is of no more use.
class KafkaProducer {
public:
  /// With a `transactional_id`, this fences every earlier producer of that id and settles its transaction.
  KafkaProducer(InstanceContext& context, const KafkaEndpoint& endpoint, const std::string& transactional_id = {});

  void send(const KafkaOutgoing& message) { send(topic_.get(), RD_KAFKA_PARTITION_UA, message); }
  void send(const std::string& topic, std::int32_t partition, const KafkaOutgoing& message);
  /// Throws if a message has failed so far.
  void check_deliveries();
  /// Returns once the brokers have acknowledged every message.
  void await_deliveries();

  void begin();
  void commit();

private:
  void send(rd_kafka_topic_t* topic, std::int32_t partition, const KafkaOutgoing& message);
  void transact(std::string_view action, FunctionRef<rd_kafka_error_t*()> call);
  [[noreturn]] void fail(rd_kafka_resp_err_t code, std::string_view action, std::string_view detail = {});

  InstanceContext& context_;
  KafkaClient client_;
  KafkaTopicPtr topic_;
  std::string writing_;
};

}  // namespace weir::detail
