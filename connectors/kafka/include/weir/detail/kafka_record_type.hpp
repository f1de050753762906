#pragma once

#include "weir/instance_context.hpp"

namespace weir {

template <class T>
struct KafkaMessage;

namespace detail {

/// All of a KafkaMessage but its value.
struct KafkaEnvelope {
  std::optional<std::string> key;
  std::vector<std::pair<std::string, std::string>> headers;
  std::int32_t partition = 0;
  std::int64_t offset = 0;
  Millis time = 0;
};

/// Makes rows of whole messages, for a caller that brings its own formats. Each partition has one.
class KafkaRowDecoder {
public:
  virtual ~KafkaRowDecoder() = default;

  virtual bool takes_tombstones() const = 0;
  /// Appends all of a message's rows, or none and says why.
  virtual std::optional<std::string> decode(const KafkaEnvelope& message, std::optional<std::string_view> value,
                                            Batch& batch) = 0;
};

/// What the Kafka source knows of its records: they are messages' values, or KafkaMessages around those.
struct KafkaRecordType {
  RecordType value;
  /// Null for plain values. Appends a KafkaMessage, and moves into it that record of `decoded`, unless it is empty.
  void (*append_message)(Batch& batch, KafkaEnvelope&& envelope, Batch& decoded, std::size_t index) = nullptr;
  /// If set, it takes the place of Weir's own formats.
  std::function<std::unique_ptr<KafkaRowDecoder>(InstanceContext&)> make_row_decoder = nullptr;
  /// Flink's rules for a group: it is told offsets only by a job with checkpoints, and where it has none to give,
  /// reading may start at the end.
  bool tells_group_without_checkpoints = true;
  bool new_group_starts_at_end = false;
};

template <class T>
KafkaRecordType kafka_record_type(std::type_identity<T>) {
  return {described_record_type<T>()};
}

template <class T>
KafkaRecordType kafka_record_type(std::type_identity<KafkaMessage<T>>) {
  const auto append_message = [](Batch& batch, KafkaEnvelope&& envelope, Batch& decoded, std::size_t index) {
    KafkaMessage<T> message{.key = std::move(envelope.key),
                            .value = std::nullopt,
                            .headers = std::move(envelope.headers),
                            .partition = envelope.partition,
                            .offset = envelope.offset,
                            .time = timestamp(envelope.time)};
    auto& messages = static_cast<BatchOf<KafkaMessage<T>>&>(batch);
    messages.push(std::move(message), envelope.time);
    if (!decoded.empty()) messages.values()[messages.size() - 1].value.emplace(std::move(values_of<T>(decoded)[index]));
  };
  return {described_record_type<T>(), append_message};
}

}  // namespace detail
}  // namespace weir
