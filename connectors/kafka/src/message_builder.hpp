#pragma once

#include "formats/src/encoder.hpp"
#include "producer.hpp"

namespace weir::detail {

/// Makes a message of a record: its key, value and headers are the fields that the options name.
class KafkaMessageBuilder {
public:
  /// Throws UsageError for a field that `type` lacks.
  KafkaMessageBuilder(const RecordType& type, const KafkaSinkOptions& options);

  /// Overwrites `message` with the batch's `index`th record, and returns about how many bytes it takes.
  std::size_t build(Batch& batch, std::size_t index, KafkaOutgoing& message);

private:
  std::size_t set_headers(const void* record, KafkaOutgoing& message) const;

  RecordType type_;
  /// Null if messages have no key.
  std::unique_ptr<Encoder> key_;
  std::unique_ptr<Encoder> value_;
  const FieldInfo* headers_ = nullptr;
};

}  // namespace weir::detail
