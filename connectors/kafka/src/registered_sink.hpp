#pragma once

#include "connectors/common/src/schema_registry.hpp"
#include "weir/kafka.hpp"

namespace weir::detail {

struct MessageSchemas {
  std::optional<RegisteredSchema> key;
  std::optional<RegisteredSchema> value;
};

/// `kafka_sink`, for a caller whose keys or values are Avro already. It registers their schemas, and adds the ids.
BuiltInSink kafka_sink_with_schemas(std::string_view address, KafkaSinkOptions options, MessageSchemas schemas);

}  // namespace weir::detail
