#include "committer.hpp"

#include <fmt/format.h>

namespace weir::detail {
namespace {

/// Calls `visit(transactional_id, checkpoint)` for each marker, oldest first.
void read_markers(const KafkaEndpoint& endpoint, const std::string& commit_topic, const std::string& isolation,
                  FunctionRef<void(std::string_view, CheckpointId)> visit) {
  // A marker may lie beyond another writer's open transaction.
  const auto end = kafka_log_end(endpoint, commit_topic, 0);
  if (end == 0) return;
  auto settings = kafka_consumer_settings();
  settings.insert({{"isolation.level", isolation}, {"fetch.wait.max.ms", "10"}});
  KafkaClient client{RD_KAFKA_CONSUMER, endpoint, {}, settings};
  KafkaFetch fetch{client, commit_topic, 0, client.offset_at(commit_topic, 0, RD_KAFKA_OFFSET_BEGINNING)};
  const auto action = "read the commit markers in " + quote(commit_topic);
  for (std::int64_t next = 0; next < end;) {
    const auto message = fetch.next(kafka_patience_ms);
    if (!message)
      client.fail(RD_KAFKA_RESP_ERR__TIMED_OUT, action, "the broker is away, or a transaction there is open");
    const bool at_end = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (!at_end && message->err != RD_KAFKA_RESP_ERR_NO_ERROR) client.fail(message->err, action);
    next = message->offset + (at_end ? 0 : 1);
    const std::string_view id{static_cast<const char*>(message->key), message->key_len};
    if (at_end || message->payload == nullptr || !id.starts_with("weir-")) continue;
    visit(id, from_json<CheckpointId>({static_cast<const char*>(message->payload), message->len}));
  }
}

}  // namespace

std::string KafkaTransaction::bytes() const {
  std::string out = to_bytes(std::tie(transactional_id, topic, commit_topic, checkpoint, messages, cluster));
  for (const auto& message : messages) encode(out, message.time);
  return out;
}

KafkaTransaction KafkaTransaction::from_bytes(std::string_view bytes) {
  KafkaTransaction made;
  auto in_format_1 = std::tie(made.transactional_id, made.topic, made.commit_topic, made.checkpoint, made.messages);
  decode(bytes, in_format_1);
  if (bytes.empty()) return made;
  decode(bytes, made.cluster);
  for (auto& message : made.messages) decode(bytes, message.time);
  return made;
}

KafkaCommitter::KafkaCommitter(InstanceContext& context, KafkaTarget target, const KafkaTransaction& first)
    : context_{context}, target_{std::move(target)}, id_{first.transactional_id}, commit_topic_{first.commit_topic} {
  target_.endpoint.topic = first.topic;
}

void KafkaCommitter::fence() {
  if (producer_) return;
  committed_.reset();
  context_.retry("Kafka at " + target_.endpoint.brokers, [&] { producer_.emplace(context_, target_, id_); });
}

bool KafkaCommitter::has_committed(const KafkaTransaction& transaction) {
  fence();
  while (!committed_) {
    context_.retry("Kafka at " + target_.endpoint.brokers, [&] {
      CheckpointId newest;
      read_markers(target_.endpoint, commit_topic_, "read_committed", [&](std::string_view id, CheckpointId marked) {
        if (id == id_) newest = marked;
      });
      committed_ = newest;
    });
  }
  return transaction.checkpoint <= *committed_;
}

void KafkaCommitter::commit(const KafkaTransaction& transaction) {
  context_.retry("Kafka at " + target_.endpoint.brokers, [&] {
    if (has_committed(transaction)) return;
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

void check_no_marker_is_ahead(const KafkaEndpoint& endpoint, const std::string& commit_topic,
                              const std::string& id_prefix, CheckpointId start) {
  // Even a marker that was aborted shows that its checkpoint was complete, and reading those waits for nobody.
  read_markers(endpoint, commit_topic, "read_uncommitted", [&](std::string_view id, CheckpointId marked) {
    if (!id.starts_with(id_prefix) || marked.number <= start.number) return;
    throw Error{fmt::format(
        "topic {} has the output of checkpoint {}, and the job would resume from checkpoint {}, so rows would be "
        "written twice or not at all. Put the newer checkpoint back. Or, to write them again, give this one to "
        "--restore with an empty checkpoint folder.",
        quote(endpoint.topic), marked.number, start.number)};
  });
}

}  // namespace weir::detail
