#pragma once

#include "formats/src/encoder.hpp"
#include "producer.hpp"

namespace weir::detail {

/// Makes a message of a record: its key, value and headers are the fields that the options name.
class KafkaMessageBuilder {
public:
  /// Throws UsageError for a field that `type` lacks.
  KafkaMessageBuilder(const RecordType& type, const KafkaSinkOptions& options);

  /// Empty unless it writes the values as Avro.
  const std::string& value_schema() const { return value_schema_; }
  /// What each key and each value starts with.
  std::string key_start;
  std::string value_start;

  /// Overwrites `message` with the batch's `index`th record, and returns about how many bytes it takes.
  /// Throws ValueError if Avro cannot hold it.
  std::size_t build(Batch& batch, std::size_t index, KafkaOutgoing& message);

private:
  std::size_t set_headers(const void* record, KafkaOutgoing& message) const;

  RecordType type_;
  /// Null if messages have no key.
  std::unique_ptr<Encoder> key_;
  std::unique_ptr<Encoder> value_;
  std::string value_schema_;
  const FieldInfo* headers_ = nullptr;
};

}  // namespace weir::detail
