#pragma once

#include "client.hpp"

namespace weir::detail {

/// Where a partition's reader stands, and in which log. librdkafka before 2.3 does not tell a topic's id, so a topic
/// that was made anew is told by a message of the old one.
struct KafkaPosition {
  /// The last message before `next`, as far as one was seen.
  struct Witness {
    std::int64_t offset = 0;
    std::uint64_t hash = 0;

    static Witness of(const rd_kafka_message_t& message);
  };

  std::int64_t next = 0;
  /// Format 1 has only `next`.
  std::string cluster;
  std::optional<Witness> witness;

  /// The offset in decimal, and then the rest, so that people can read it.
  std::string text() const;
  static KafkaPosition from_text(const std::string& text);
};

}  // namespace weir::detail
