// Kafka: `kafka_source` reads a topic and `kafka_sink` writes one, exactly once. Link weir::kafka.
#pragma once

#include <variant>

#include "weir/detail/built_in.hpp"
#include "weir/detail/kafka_record_type.hpp"
#include "weir/text_format.hpp"

namespace weir {

/// librdkafka's settings by name, such as "sasl.password". Those that the guarantees rest on are refused.
using KafkaSettings = std::map<std::string, std::string>;

/// Where a job with no checkpoint starts to read.
enum class KafkaStart : std::uint8_t {
  earliest,
  latest,
  committed,  ///< The group's offsets, or the earliest where it has none.
};

/// How a topic is read. The defaults follow it from its start.
struct KafkaSourceOptions {
  /// A time means the first message whose Kafka timestamp is not before it.
  std::variant<KafkaStart, Timestamp> start = KafkaStart::earliest;
  /// Ends where the topic ended when the job was last started, instead of following it.
  bool until_end = false;
  /// The consumer group that is told each checkpoint's offsets, for lag tools. Empty means none.
  std::string group;
  /// How often a followed topic is checked for new partitions.
  Duration discovery{10'000};
  TextFormat format;
  KafkaSettings settings;
  /// Such as "http://USER:PASSWORD@HOST:8081". If it is set, values are Avro, with their schemas in that registry.
  std::string schema_registry;
};

/// How a topic is written. The defaults write each record as JSON with no key, exactly once.
struct KafkaSinkOptions {
  /// The field that is the message's key, which picks the partition as Java's producer does.
  std::string key;
  /// The field that is the message's value, instead of the whole record. An empty optional makes a tombstone.
  std::string value;
  /// The field, a map or a list of pairs, that holds the message's headers.
  std::string headers;
  /// If so, output appears when its checkpoint is complete. If not, it appears at once and a crash may repeat it.
  bool exactly_once = true;
  /// The most output that an instance holds for checkpoints. Past half of it the sink slows; past all, the job fails.
  std::size_t max_pending_bytes = std::size_t{128} << 20;
  /// The compacted topic that tells which checkpoints are written. Empty means "weir-commits-" and the topic's name.
  std::string commit_topic;
  KafkaSettings settings;
  /// If it is set, values are Avro, and their schema is added to that registry's subject TOPIC-value.
  std::string schema_registry;
};

/// A message with all that Kafka knows of it. Read these instead of plain T to get keys, headers and tombstones.
template <class T>
struct KafkaMessage {
  std::optional<std::string> key;
  std::optional<T> value;  ///< Empty for a tombstone.
  std::vector<std::pair<std::string, std::string>> headers;
  std::int32_t partition = 0;
  std::int64_t offset = 0;
  Timestamp time;  ///< `Timestamp::min()` if it has none.
  WEIR_FIELDS(KafkaMessage, key, value, headers, partition, offset, time)
};

namespace detail {

BuiltInSource make_kafka_source(std::string_view address, const KafkaSourceOptions& options,
                                const KafkaRecordType& type);

}  // namespace detail

/// Reads the topic at "kafka://HOST:PORT[,HOST:PORT...]/TOPIC", each partition as a split with Kafka's timestamps.
/// Values are JSON, or any bytes if T is std::string. Tombstones are counted and skipped unless T is a KafkaMessage.
template <class T>
detail::BuiltInSourceOf<T> kafka_source(std::string_view address, const KafkaSourceOptions& options = {}) {
  const auto type = detail::kafka_record_type(std::type_identity<T>{});
  return detail::BuiltInSourceOf<T>{detail::make_kafka_source(address, options, type)};
}

/// Writes to the topic at such an address, and creates it if it is missing. Strings go as they are, the rest as JSON.
detail::BuiltInSink kafka_sink(std::string_view address, KafkaSinkOptions options = {});

}  // namespace weir
