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
  /// Empty in format 1.
  std::string cluster;

  /// Format 1's fields, and after them the cluster and the messages' times.
  std::string bytes() const;
  static KafkaTransaction from_bytes(std::string_view bytes);
};

/// Writes the transactions of one transactional id, each once however often it is asked to.
///
/// Each Kafka transaction also writes a marker that names its checkpoint. A new producer first fences the old one and
/// then reads the marker, so the marker is final by then. Any doubt is settled by making a new producer.
class KafkaCommitter {
public:
  /// Takes its id and topics from `first`.
  KafkaCommitter(InstanceContext& context, KafkaTarget target, const KafkaTransaction& first);

  /// Ends any transaction that a former process left open.
  void fence();
  /// Whether it has been written.
  bool has_committed(const KafkaTransaction& transaction);
  void commit(const KafkaTransaction& transaction);

private:
  InstanceContext& context_;
  KafkaTarget target_;
  std::string id_;
  std::string commit_topic_;
  std::optional<KafkaProducer> producer_;
  std::optional<CheckpointId> committed_;
};

/// Throws an Error if a transactional id that starts with `id_prefix` has been used for a checkpoint after `start`, as
/// when the checkpoint folder was put back from a backup.
void check_no_marker_is_ahead(const KafkaEndpoint& endpoint, const std::string& commit_topic,
                              const std::string& id_prefix, CheckpointId start);

}  // namespace weir::detail
