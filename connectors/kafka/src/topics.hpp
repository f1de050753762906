#pragma once

#include "client.hpp"

namespace weir::detail {

/// Creates the output topic, with the broker's defaults, unless it exists.
void ensure_output_topic(KafkaClient& client);

/// Creates the topic for commit markers unless it exists. Throws an Error if it would let them expire.
void ensure_commit_topic(KafkaClient& client, const std::string& name);

}  // namespace weir::detail
