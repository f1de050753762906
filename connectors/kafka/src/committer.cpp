#include "committer.hpp"

#include "weir/text_format.hpp"

namespace weir::detail {

KafkaCommitter::KafkaCommitter(InstanceContext& context, KafkaEndpoint endpoint, const KafkaTransaction& first)
    : context_{context},
      endpoint_{std::move(endpoint)},
      id_{first.transactional_id},
      commit_topic_{first.commit_topic} {
  endpoint_.topic = first.topic;
}

void KafkaCommitter::fence() {
  if (producer_) return;
  committed_.reset();
  context_.retry("Kafka at " + endpoint_.brokers, [&] { producer_.emplace(context_, endpoint_, id_); });
}

void KafkaCommitter::commit(const KafkaTransaction& transaction) {
  context_.retry("Kafka at " + endpoint_.brokers, [&] {
    fence();
    if (!committed_) committed_ = read_marker();
    if (transaction.checkpoint <= *committed_) return;
    try {
      producer_->begin();
      for (const auto& message : transaction.messages) producer_->send(message);
      producer_->send(commit_topic_, 0, {id_, to_json(transaction.checkpoint)});
      producer_->commit();
      committed_ = transaction.checkpoint;
    } catch (const Error&) {
      producer_.reset();
      throw;
    }
  });
}

CheckpointId KafkaCommitter::read_marker() const {
  // The true end: the committed end stops at anyone's open transaction, and this id's marker may lie beyond that.
  const auto end = KafkaClient{RD_KAFKA_CONSUMER, endpoint_, {}, {{"isolation.level", "read_uncommitted"}}}.offset_at(
      commit_topic_, 0, RD_KAFKA_OFFSET_END);
  CheckpointId newest;
  if (end == 0) return newest;

  auto settings = kafka_consumer_settings();
  settings.insert({{"isolation.level", "read_committed"}, {"fetch.wait.max.ms", "10"}});
  KafkaClient client{RD_KAFKA_CONSUMER, endpoint_, {}, settings};
  KafkaFetch fetch{client, commit_topic_, 0, client.offset_at(commit_topic_, 0, RD_KAFKA_OFFSET_BEGINNING)};
  const auto action = "read the commit markers in " + quote(commit_topic_);
  for (std::int64_t next = 0; next < end;) {
    const auto message = fetch.next(kafka_patience_ms);
    if (!message)
      client.fail(RD_KAFKA_RESP_ERR__TIMED_OUT, action, "the broker is away, or a transaction there is open");
    const bool at_end = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (!at_end && message->err != RD_KAFKA_RESP_ERR_NO_ERROR) client.fail(message->err, action);
    next = message->offset + (at_end ? 0 : 1);
    if (!at_end && message->payload != nullptr &&
        std::string_view{static_cast<const char*>(message->key), message->key_len} == id_)
      newest = from_json<CheckpointId>({static_cast<const char*>(message->payload), message->len});
  }
  return newest;
}

}  // namespace weir::detail
