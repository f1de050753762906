#pragma once

#include <condition_variable>
#include <thread>

#include "client.hpp"

namespace weir::detail {

/// The connection that one source instance's readers share. librdkafka hides an outage from a consumer, so a thread
/// keeps asking where the partitions end: only an answer tells a quiet partition from one that cannot be reached.
class KafkaConsumer {
public:
  struct End {
    std::int64_t offset = 0;
    Nanos confirmed_at = 0;
  };

  KafkaConsumer(InstanceContext& context, const KafkaEndpoint& endpoint, std::string group);
  ~KafkaConsumer();

  InstanceContext& context() const { return context_; }
  bool may_drop_state() const { return context_.internals().state.may_drop_state(); }
  KafkaClient& client() { return client_; }

  /// As KafkaClient::offset_at, but waits for a server that is away.
  std::int64_t offset_at(std::int32_t partition, std::int64_t time);
  std::int64_t log_end(std::int32_t partition);
  const std::string& cluster_id();
  /// Negative if the group has none.
  std::int64_t group_offset(std::int32_t partition);
  /// Does not wait. A failure is only logged, since checkpoints hold the offsets that count.
  void tell_group(std::int32_t partition, std::int64_t offset);

  void watch(std::int32_t partition, std::int64_t end);
  End end_of(std::int32_t partition);
  /// Makes librdkafka look at its queues now. Once one was full, it otherwise sleeps for up to a second.
  void wake_fetcher();
  /// Goes up whenever the brokers fail to say where the partitions end, or have not said so for a second.
  std::uint64_t interruptions();
  /// Raises or resolves the finding, and returns whether the server is away. Throws an Error if waiting cannot help.
  bool report_outage();

private:
  void count_silence();
  void keep_watching();
  void ask_for_ends();
  void check_topic_exists();
  void collect_group_answers(int timeout_ms);

  InstanceContext& context_;
  KafkaClient client_;
  std::string group_;
  std::string cluster_id_;
  KafkaQueuePtr group_answers_;
  std::size_t unanswered_ = 0;
  bool group_warned_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::int32_t, End> ends_;
  std::string outage_;
  std::string permanent_fault_;
  /// For the watcher alone: since when the brokers have said that there is no such topic.
  std::optional<Nanos> unknown_since_;
  std::uint64_t interruptions_ = 0;
  Nanos silent_since_ = system_clock().steady();
  bool woken_ = false;
  bool closing_ = false;
  std::thread watcher_;
};

}  // namespace weir::detail
