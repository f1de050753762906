#pragma once

#include "client.hpp"

namespace weir::detail {

/// What a topic accepts.
struct TopicLimits {
  /// In bytes.
  std::int64_t largest_batch = max_time;
  /// It is compacted.
  bool needs_keys = false;
  /// How far behind and ahead of the clock a timestamp may be, for its message to be taken, and then kept for at least
  /// half of the retention time.
  Millis oldest = max_time;
  Millis newest = max_time;
};

/// Creates the output topic, with the broker's defaults, unless it exists.
TopicLimits ensure_output_topic(KafkaClient& client);

/// Creates the topic for commit markers unless it exists. Throws an Error if it would let them expire.
void ensure_commit_topic(KafkaClient& client, const std::string& name);

}  // namespace weir::detail
