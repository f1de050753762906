#pragma once

#include "producer.hpp"

namespace weir::detail {

/// Turns records into messages, by the fields that the options name.
class KafkaEncoder {
public:
  /// Throws UsageError for a field that `type` lacks.
  KafkaEncoder(const RecordType& type, const KafkaSinkOptions& options);

  /// Overwrites `message` with the `index`th record from `first`, and returns about how many bytes it takes.
  std::size_t encode(Batch& batch, std::size_t index, KafkaOutgoing& message) const;

private:
  RecordType type_;
  const FieldInfo* key_;
  const FieldInfo* value_;
  const FieldInfo* headers_;
};

}  // namespace weir::detail
