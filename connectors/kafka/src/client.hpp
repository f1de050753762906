#pragma once

#include <librdkafka/rdkafka.h>

#include <mutex>

#include "weir/kafka.hpp"

namespace weir::detail {

/// A broker that is starting may not know a topic for a moment.
inline constexpr Nanos unknown_topic_patience = 3000 * nanos_per_milli;

/// A topic, and how to reach it.
struct KafkaEndpoint {
  std::string brokers;
  std::string topic;
  KafkaSettings settings;
};

template <auto Destroy>
struct KafkaDeleter {
  void operator()(auto* object) const { Destroy(object); }
};
template <class T, auto Destroy>
using KafkaOwned = std::unique_ptr<T, KafkaDeleter<Destroy>>;

using KafkaTopicPtr = KafkaOwned<rd_kafka_topic_t, rd_kafka_topic_destroy>;
using KafkaQueuePtr = KafkaOwned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using KafkaEventPtr = KafkaOwned<rd_kafka_event_t, rd_kafka_event_destroy>;
using KafkaMessagePtr = KafkaOwned<rd_kafka_message_t, rd_kafka_message_destroy>;
using KafkaListPtr = KafkaOwned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

/// How long one request may take before the server counts as away.
inline constexpr int kafka_patience_ms = 4000;

/// Throws UsageError for a malformed address, or a setting that is unknown or Weir's own.
KafkaEndpoint kafka_endpoint(std::string_view address, KafkaSettings settings);

/// For the setting of a client's queue: `usual_bytes`, unless the cap on memory leaves less, but at least
/// `least_bytes`.
std::string kafka_queue_kibibytes(const InstanceContext& context, std::size_t usual_bytes, std::size_t least_bytes);

KafkaListPtr kafka_list(const std::string& topic, std::int32_t partition, std::int64_t offset);

/// A partition's true end. Its committed end stops at the first transaction that is open.
std::int64_t kafka_log_end(const KafkaEndpoint& endpoint, const std::string& topic, std::int32_t partition);

/// One librdkafka handle. Its calls are safe from any thread, and no text that it gives out holds a secret.
class KafkaClient {
public:
  /// The endpoint's settings go over `defaults`, and `fixed` over both.
  KafkaClient(rd_kafka_type_t type, KafkaEndpoint endpoint, const KafkaSettings& defaults, const KafkaSettings& fixed);
  KafkaClient(const KafkaClient&) = delete;
  KafkaClient& operator=(const KafkaClient&) = delete;
  ~KafkaClient();

  rd_kafka_t* get() const { return handle_; }
  const KafkaEndpoint& endpoint() const { return endpoint_; }
  std::string server() const { return "Kafka at " + endpoint_.brokers; }
  KafkaTopicPtr topic(const std::string& name) const;
  std::int64_t number_setting(const char* name) const;

  /// How many partitions a topic has; none if it does not exist. Gives up within seconds.
  std::int32_t count_partitions(const std::string& name) { return layout_of(name).partitions; }
  struct TopicLayout {
    std::int32_t partitions = 0;
    int replicas = 0;
  };
  TopicLayout layout_of(const std::string& name);
  /// What tells this cluster from others, whatever its brokers' addresses.
  std::string cluster_id();
  /// The first offset at or after a time, or that of RD_KAFKA_OFFSET_BEGINNING or RD_KAFKA_OFFSET_END.
  std::int64_t offset_at(const std::string& name, std::int32_t partition, std::int64_t time);

  /// Throws an Error if trying again cannot help, else a TransientError.
  [[noreturn]] void fail(rd_kafka_resp_err_t code, std::string_view action, std::string_view detail = {});
  /// Why a message could not be delivered. A permanent cause goes before those that followed from it.
  rd_kafka_resp_err_t delivery_error() const { return delivery_error_; }

private:
  void on_error(rd_kafka_resp_err_t code, const char* reason);

  KafkaEndpoint endpoint_;
  std::mutex mutex_;
  std::string last_error_;
  std::atomic<bool> login_refused_ = false;
  std::atomic<bool> all_down_ = false;
  std::atomic<rd_kafka_resp_err_t> delivery_error_ = RD_KAFKA_RESP_ERR_NO_ERROR;
  rd_kafka_t* handle_ = nullptr;
};

/// One partition's messages from an offset on, fetched ahead into a queue of their own.
class KafkaFetch {
public:
  KafkaFetch(KafkaClient& client, const std::string& topic, std::int32_t partition, std::int64_t offset);
  ~KafkaFetch() { rd_kafka_consume_stop(topic_.get(), partition_); }

  /// A message, an error, or null after the timeout.
  KafkaMessagePtr next(int timeout_ms) { return KafkaMessagePtr{rd_kafka_consume_queue(queue_.get(), timeout_ms)}; }
  std::size_t queued() const { return rd_kafka_queue_length(queue_.get()); }

private:
  KafkaTopicPtr topic_;
  KafkaQueuePtr queue_;
  std::int32_t partition_;
};

/// What every consumer of Weir's needs: it keeps its own offsets, and never jumps over a gap.
KafkaSettings kafka_consumer_settings();

}  // namespace weir::detail
