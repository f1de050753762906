#include "weir/job.hpp"

namespace weir::detail {

Written add_sink(const Cursor& input, bool blocking, std::function<std::unique_ptr<AnySink>()> make) {
  Vertex vertex{.kind = "sink", .signature = "sink", .blocking = blocking};
  vertex.make = [make = std::move(make)](OperatorContext& context) {
    return std::make_unique<SinkOperator>(context, make());
  };
  return Written{input.then(std::move(vertex))};
}

Cursor add_source(const std::shared_ptr<Graph>& graph, const RecordType& type, TimeRules time,
                  std::function<std::unique_ptr<AnySource>()> make) {
  const auto traits = make()->traits();
  if (time.origin == TimeRules::Origin::source && !traits.timestamps)
    throw UsageError{"this source gives its records no timestamps. Name the field: weir::event_time(&Record::field)."};
  Vertex vertex{.kind = "source",
                .signature = "source",
                .blocking = traits.blocking,
                .timed = time.origin != TimeRules::Origin::none};
  vertex.ports = {{"results", type}, {"rejected", record_type<BadRecord>()}};
  vertex.source = std::move(make);
  vertex.time = std::move(time);
  return Cursor::add(graph, std::move(vertex));
}

}  // namespace weir::detail
