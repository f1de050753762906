#include "position.hpp"

#include <fmt/format.h>

#include <sstream>

namespace weir::detail {

KafkaPosition::Witness KafkaPosition::Witness::of(const rd_kafka_message_t& message) {
  const auto time = static_cast<std::uint64_t>(rd_kafka_message_timestamp(&message, nullptr));
  return {message.offset, hash_bytes({static_cast<const char*>(message.payload), message.len}, time)};
}

std::string KafkaPosition::text() const {
  return witness ? fmt::format("{} {} {} {}", next, cluster, witness->offset, witness->hash)
                 : fmt::format("{} {}", next, cluster);
}

KafkaPosition KafkaPosition::from_text(const std::string& text) {
  std::istringstream in{text};
  KafkaPosition position;
  if (!(in >> position.next)) throw Error{"the checkpoint's position is not one in a Kafka topic."};
  if (Witness witness; in >> position.cluster >> witness.offset >> witness.hash) position.witness = witness;
  return position;
}

}  // namespace weir::detail
