#include "weir/detail/vertices.hpp"

#include "actors/src/graph.hpp"
#include "operators/src/general_window.hpp"
#include "operators/src/interval_join.hpp"
#include "operators/src/session_window.hpp"
#include "operators/src/sink_operator.hpp"
#include "operators/src/slice_combiner.hpp"
#include "operators/src/sliced_window.hpp"
#include "operators/src/source_extension.hpp"
#include "operators/src/timestamp_operator.hpp"
#include "state/src/owner.hpp"

namespace weir::detail {
namespace {

Vertex vertex_of(const char* kind, const RecordType& out, MakeOperator make) {
  return {.kind = kind, .signature = kind, .ports = {{"results", out}}, .make = std::move(make)};
}

/// Runs an `Engine{context, settings, kernel}` in each instance.
template <class Engine, class Settings, class MakeKernel>
MakeOperator engine_with(Settings settings, MakeKernel make_kernel) {
  return [settings = std::move(settings), make_kernel = std::move(make_kernel)](OperatorContext& context) {
    return std::make_unique<Engine>(context, settings, make_kernel(context));
  };
}

Cursor add_after(const Input& input, Vertex vertex) {
  vertex.single = input.single;
  vertex.uses_watermarks = true;
  return input.cursor.then(std::move(vertex), input.partitioner);
}

/// The right input's edges come first. Checkpoints depend on that, through the numbers of the channels.
Cursor add_after_both(const Input& left, const Input& right, Vertex vertex) {
  right.cursor.feed(vertex, 1, right.partitioner);
  return add_after(left, std::move(vertex));
}

Vertex window_vertex(const WindowSpec& spec, const WindowTypes& types, MakeOperator make) {
  Vertex vertex = vertex_of("window", types.out, std::move(make));
  vertex.signature = spec.signature();
  vertex.window_overlap = spec.overlap();
  vertex.retracts = spec.changelog && types.emits_results;
  vertex.furthest_time = spec.furthest_time();
  vertex.settings = ", lateness " + format_duration(Duration{spec.lateness});
  vertex.ports.push_back({"late", types.in});
  if (spec.processing_time) vertex.order.obstacle = "has windows in processing time";
  return vertex;
}

/// For the engines that have the default trigger built in.
Vertex closing_window_vertex(const WindowSpec& spec, const WindowTypes& types, MakeOperator make) {
  Vertex vertex = window_vertex(spec, types, std::move(make));
  if (types.takes_any_order) vertex.order.need = OrderNeed::lateness;
  vertex.order.punctual = spec.lateness == 0;
  vertex.order.merges_windows = spec.kind == WindowSpec::Kind::session;
  return vertex;
}

Cursor add_with_committer(const Cursor& input, Vertex writer, SinkExtension::MakeCommitter make) {
  // The committer takes the sink's place as the owner of prepared output, so a job may gain or lose it.
  Vertex committer{.kind = "commit",
                   .signature = "sink",
                   .owner = std::exchange(writer.owner, {"a writer of files"}),
                   .single = true,
                   .blocking = true,
                   .uses_watermarks = writer.uses_watermarks,
                   .commits_for_sink = true,
                   .order = {OrderNeed::nothing}};
  committer.make = [make = std::move(make)](OperatorContext& context) {
    return std::make_unique<SinkOperator>(context, make());
  };
  writer.ports = {
      {"results", record_type<None>()}, {"rejected", record_type<BadRecord>()}, {"files", record_type<std::string>()}};
  const Cursor written = input.then(std::move(writer));
  written.port(SinkExtension::committer_port).then(std::move(committer));
  return written;
}

}  // namespace

Cursor add_source(const std::shared_ptr<Graph>& graph, const RecordType& type, const TimeRules& time,
                  std::function<std::unique_ptr<AnySource>()> make) {
  const auto sample = make();
  const auto traits = sample->traits();
  if (time.origin == TimeRules::Origin::source && !traits.timestamps)
    throw UsageError{"this source gives its records no timestamps. Name the field: weir::event_time(&Record::field)."};
  Vertex vertex{.kind = "source",
                .signature = "source",
                .blocking = traits.blocking,
                .timed = time.origin != TimeRules::Origin::none};
  vertex.ports = {{"results", type}, {"rejected", record_type<BadRecord>()}};
  if (const SourceExtension* extension = sample->runtime_extension()) vertex.owner = {extension->kind()};
  vertex.source = std::move(make);
  vertex.time = time;
  return Cursor::add(graph, std::move(vertex));
}

Cursor add_history_then_live(const Cursor& history, const Cursor& live, Timestamp seam) {
  history.require_timestamps("the seam between a history and its live source");
  Vertex& before = history.producer();
  Vertex& after = live.producer();
  if (before.source()->traits().discovery) throw UsageError{"a history must have an end. Do not follow it."};
  before.time.until = after.time.from = millis(seam);
  after.follows_history = true;
  // A seam that moves would leave a gap, or repeat records.
  before.signature = after.signature = "source with a seam at " + format_time(seam);
  return history.merged(live);
}

Cursor add_sink(const Cursor& input, bool blocking, std::function<std::unique_ptr<AnySink>()> make) {
  Vertex vertex{.kind = "sink", .signature = "sink", .blocking = blocking, .order = {OrderNeed::nothing}};
  const auto sample = make();
  AnySink& sink = *sample;
  const auto kind = sink.built_in_kind();
  vertex.users_sink = sink.runs_users_code();
  vertex.owner = {kind.empty() ? name_of_type(typeid(sink)) : kind, sink.describe_target()};
  if (kind == "folder") vertex.output_folder = sink.describe_target();
  vertex.make = [make = std::move(make)](OperatorContext& context) {
    return std::make_unique<SinkOperator>(context, make());
  };
  const SinkExtension* const extension = sink.runtime_extension();
  if (extension != nullptr && extension->needs_timestamps()) input.require_timestamps("this sink");
  vertex.uses_watermarks = extension != nullptr && extension->uses_watermarks();
  if (extension == nullptr || !extension->committer()) return input.then(std::move(vertex));
  return add_with_committer(input, std::move(vertex), extension->committer());
}

Cursor add_timestamps(const Cursor& input, const RecordType& type, const TimeRules& rules) {
  if (rules.idle || rules.advance_after || rules.max_future || rules.max_drift)
    throw UsageError{"idle_after, advance_after, max_future and max_drift work at a source only. Pass them to read()."};
  if (rules.origin == TimeRules::Origin::source) input.require_timestamps("event_time() without a field");
  Vertex vertex = vertex_of("assign_time", type, factory<Operator, TimestampOperator>(rules));
  vertex.timed = true;
  vertex.order.at_most_one = true;
  vertex.time = rules;
  vertex.retracts = input.carries_retractions();
  vertex.may_retract = input.may_carry_retractions();
  return input.then(std::move(vertex));
}

Cursor add_transformation(const Cursor& input, const char* kind, const RecordType& out, MakeOperator make) {
  Vertex vertex = vertex_of(kind, out, std::move(make));
  vertex.stateless = true;
  vertex.may_retract = vertex.kind == "filter" && input.may_carry_retractions();
  // A process function may have state for its instance, and sees the watermark.
  if (vertex.kind != "process") vertex.order = {.need = OrderNeed::passes, .at_most_one = vertex.kind != "flat_map"};
  return input.then(std::move(vertex));
}

Cursor add_async_map(const Cursor& input, const RecordType& out, MakeOperator make, bool ordered) {
  Vertex vertex = vertex_of("async_map", out, std::move(make));
  vertex.stateless = true;
  vertex.order = {.need = OrderNeed::passes,
                  .obstacle = ordered ? nullptr : "emits its replies as they come",
                  .at_most_one = true,
                  .answers_later = true};
  return input.then(std::move(vertex));
}

Cursor add_function(const Input& input, const char* kind, const RecordType& out, MakeOperator make) {
  return add_after(input, vertex_of(kind, out, std::move(make)));
}

Cursor add_two_input_function(const Input& left, const Input& right, const RecordType& out, MakeOperator make) {
  return add_after_both(left, right, vertex_of("process", out, std::move(make)));
}

Cursor name_aggregate(const Input& input, const Cursor& output, const AggregateName& name) {
  output.set_owner(name.parts);
  if (!input.cursor.may_carry_retractions() || name.sight == AggregateName::Sight::whole_records) return output;
  const auto problem = fmt::format("{} is fed by a changelog, and would take each retraction for one more record.",
                                   owner_text(name.parts));
  if (name.sight == AggregateName::Sight::through_function) {
    warn_once(problem + " Its function must look at `firing` to undo that.");
    return output;
  }
  if (!input.cursor.carries_retractions()) {
    warn_once(problem + " The filter before it must let only one firing of each window pass.");
    return output;
  }
  throw UsageError{
      problem +
      " Map the results first, so that a retraction undoes its value, or write an aggregate that looks at `firing`."};
}

void check_window(const Input& input, const WindowSpec& spec) {
  spec.check();
  if (!spec.processing_time && spec.kind != WindowSpec::Kind::global) input.cursor.require_timestamps("a window");
}

Cursor add_sliced_window(const Input& input, const WindowSpec& spec, const WindowTypes& types, MakeSliceKernel make,
                         const std::shared_ptr<const Combining>& combining) {
  Vertex vertex = closing_window_vertex(spec, types, engine_with<SlicedWindow>(spec, std::move(make)));
  vertex.combining = combining;
  return add_after(input, std::move(vertex));
}

Cursor add_session_window(const Input& input, const WindowSpec& spec, const WindowTypes& types,
                          MakeSessionKernel make) {
  return add_after(input, closing_window_vertex(spec, types, engine_with<SessionWindow>(spec, std::move(make))));
}

Cursor add_general_window(const Input& input, const WindowSpec& spec, const WindowTypes& types, MakePaneKernel make) {
  return add_after(input, window_vertex(spec, types, engine_with<GeneralWindow>(spec, std::move(make))));
}

std::shared_ptr<const Combining> combine_slices(Combine when, const WindowSpec& spec, const PartialsSpec& partials,
                                                MakeCombinerKernel make) {
  auto combining = std::make_shared<Combining>(Combining{partials});
  combining->requested = when == Combine::always;
  combining->make = [spec, make = std::move(make)] { return std::make_unique<SliceCombiner>(spec, make()); };
  return combining;
}

Cursor add_interval_join(const Input& left, const Input& right, Duration lower, Duration upper, const JoinTypes& types,
                         MakeJoinKernel make) {
  left.cursor.merged(right.cursor).require_timestamps("an interval join");
  const IntervalJoin::Bounds bounds{lower.count(), upper.count()};
  Vertex vertex = vertex_of("join", types.out, engine_with<IntervalJoin>(bounds, std::move(make)));
  vertex.signature = "join from " + format_duration(lower) + " to " + format_duration(upper);
  vertex.order.need = OrderNeed::lateness;
  vertex.ports.push_back({"late left", types.left});
  vertex.ports.push_back({"late right", types.right});
  return add_after_both(left, right, std::move(vertex));
}

}  // namespace weir::detail
