#pragma once

#include "topics.hpp"

namespace weir::detail {

/// A message on its way out. Checkpoints hold these, so the fields are a stored format.
struct KafkaOutgoing {
  std::optional<std::string> key;
  std::optional<std::string> value;
  std::vector<std::pair<std::string, std::string>> headers;
  /// Its record's. Format 1 lacks it, so KafkaTransaction saves it apart.
  Millis time = min_time;
  WEIR_FIELDS(KafkaOutgoing, key, value, headers)
};

/// An output topic with what it accepts.
struct KafkaTarget {
  KafkaEndpoint endpoint;
  TopicLimits limits;
  /// The client's limit.
  std::int64_t largest_message = 0;
  bool compressed = false;

  /// Creates the client's topic if it is missing.
  static KafkaTarget of(KafkaClient& client);
  /// What to reject in its place, if the topic can never take this message.
  std::optional<BadRecord> refusal_of(const KafkaOutgoing& message) const;
};

/// An idempotent producer. Its calls wait, with a finding, for a server that is away. After one has thrown, what
/// became of the messages is unknown and the producer is of no more use.
class KafkaProducer {
public:
  /// With a `transactional_id`, this fences every earlier producer of that id and settles its transaction.
  KafkaProducer(InstanceContext& context, const KafkaTarget& target, const std::string& transactional_id = {});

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

  Millis timestamp_for(Millis time);

  InstanceContext& context_;
  TopicLimits limits_;
  /// As of the last transaction's start, or the last check of deliveries.
  Millis now_;
  bool warned_of_timestamps_ = false;
  KafkaClient client_;
  KafkaTopicPtr topic_;
  std::string writing_;
};

}  // namespace weir::detail
