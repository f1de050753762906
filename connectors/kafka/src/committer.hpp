#pragma once

#include "producer.hpp"

namespace weir::detail {

/// One instance's output between two checkpoints, as a checkpoint holds it.
struct KafkaTransaction {
  std::string transactional_id;
  std::string topic;
  std::string commit_topic;
  CheckpointId checkpoint;
  std::vector<KafkaOutgoing> messages;
  WEIR_FIELDS(KafkaTransaction, transactional_id, topic, commit_topic, checkpoint, messages)
};

/// Writes the transactions of one transactional id, each once however often it is asked to.
///
/// Each Kafka transaction also writes a marker that names its checkpoint. A new producer first fences the old one and
/// then reads the marker, so the marker is final by then. Any doubt is settled by making a new producer.
class KafkaCommitter {
public:
  /// Takes its id and topics from `first`.
  KafkaCommitter(InstanceContext& context, KafkaEndpoint endpoint, const KafkaTransaction& first);

  /// Ends any transaction that a former process left open.
  void fence();
  void commit(const KafkaTransaction& transaction);

private:
  CheckpointId read_marker() const;

  InstanceContext& context_;
  KafkaEndpoint endpoint_;
  std::string id_;
  std::string commit_topic_;
  std::optional<KafkaProducer> producer_;
  std::optional<CheckpointId> committed_;
};

}  // namespace weir::detail
