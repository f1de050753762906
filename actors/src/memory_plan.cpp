#include "memory_plan.hpp"

#include "io/src/any_file_system.hpp"

namespace weir::detail {
namespace {

constexpr std::uint64_t kibibyte = 1 << 10;
constexpr std::uint64_t mebibyte = 1 << 20;

// What a process needs whatever it is given.
constexpr std::uint64_t program_bytes = 36 * mebibyte;
constexpr std::uint64_t bytes_per_thread = mebibyte;
constexpr std::uint64_t bytes_per_task = 128 * kibibyte;
constexpr std::uint64_t bytes_per_channel = 8 * kibibyte;
/// A part that is being uploaded, and a range that is being read.
constexpr std::uint64_t upload_bytes_per_thread = 12 * mebibyte;

// The least of each thing that can be cut down.
constexpr std::uint64_t least_bytes_per_batch = 8 * kibibyte;
constexpr std::uint64_t least_bytes_per_combiner = 128 * kibibyte;
constexpr std::uint64_t least_bytes_per_queue = mebibyte;
constexpr std::uint64_t least_state_bytes = 8 * mebibyte;
constexpr std::uint64_t least_bytes_per_keyed_task = mebibyte;

/// Memory is looked at only now and then, so this part of the cap is left for what happens in between.
constexpr std::uint64_t margin_divisor = 8;

/// What runs on one node.
struct Census {
  std::uint64_t tasks = 0;
  std::uint64_t keyed_tasks = 0;
  std::uint64_t connectors = 0;
  std::uint64_t combiners = 0;
  std::uint64_t channels = 0;
  /// How many full batches can be under way at once.
  std::uint64_t batches = 0;
};

Census take_census(const Plan& plan, const Options& options, std::uint32_t node) {
  std::vector<std::uint64_t> instances(plan.stages().size());
  for (ActorId id = coordinator_id + 1; id < plan.actors(); ++id) {
    if (plan.node_of(id) == node) ++instances[plan.stage_of(id)];
  }
  Census census;
  for (std::size_t index = 0; index < instances.size(); ++index) {
    const Vertex& vertex = plan.graph().vertices[index];
    const std::uint64_t here = instances[index];
    census.tasks += here;
    census.batches += here * vertex.ports.size();
    if (vertex.source || vertex.kind == "sink") census.connectors += here;
    if (std::ranges::any_of(vertex.inputs, [](const Edge& edge) { return edge.partitioner != nullptr; }))
      census.keyed_tasks += here;
    for (const Edge& edge : vertex.inputs) {
      const std::uint64_t senders_here = instances[edge.from.vertex];
      const std::uint64_t lanes = plan.receivers(index, edge);
      const std::uint64_t channels = std::max(senders_here * lanes, here * plan.senders(index, edge));
      census.channels += channels;
      // A wide shuffle has smaller batches. Besides those with credits, one is being filled and one waits.
      const std::uint64_t whole_lanes = edge.from.route == Route::keyed ? std::min(lanes, widest_whole_shuffle) : lanes;
      census.batches += channels * whole_lanes / lanes * (options.credits + 2);
      if (vertex.combining) census.combiners += senders_here;
    }
  }
  return census;
}

}  // namespace

MemoryPlan MemoryPlan::of(const Plan& plan, const Options& options, std::uint32_t node, std::uint64_t cap) {
  const Census census = take_census(plan, options, node);
  const bool saves_remotely =
      census.keyed_tasks > 0 && (is_remote(options.checkpoint_dir) || is_remote(options.restore));
  const std::uint64_t uploads =
      saves_remotely ? std::min<std::uint64_t>(census.keyed_tasks, std::max(options.threads, 2U)) : 0;
  const std::uint64_t least_state =
      census.keyed_tasks > 0 ? least_state_bytes + census.keyed_tasks * least_bytes_per_keyed_task : 0;
  const std::uint64_t least = program_bytes + options.threads * bytes_per_thread + uploads * upload_bytes_per_thread +
                              census.tasks * bytes_per_task + census.channels * bytes_per_channel +
                              census.batches * least_bytes_per_batch + census.combiners * least_bytes_per_combiner +
                              census.connectors * least_bytes_per_queue + least_state;

  MemoryPlan memory{.least_cap = (least + least / (margin_divisor - 1)) / mebibyte * mebibyte + mebibyte};
  std::uint64_t state = options.state_memory;
  if (cap > 0) {
    cap = std::max(cap, memory.least_cap);
    memory.pool.cap = cap;
    memory.pool.resident = cap - cap / margin_divisor;
    // Of what is left, batches, combiners and queues get a quarter between them, and state the rest.
    const std::uint64_t spare = memory.pool.resident - least;
    const auto each = [](std::uint64_t bytes, std::uint64_t users) {
      return bytes / std::max<std::uint64_t>(users, 1);
    };
    memory.flow = {.batch_bytes = least_bytes_per_batch + each(spare / 8, census.batches),
                   .combiner_bytes = least_bytes_per_combiner + each(spare / 16, census.combiners)};
    memory.queue_bytes = least_bytes_per_queue + each(spare / 16, census.connectors);
    state = std::min(state, std::max(least_state, least_state_bytes) + spare / 4 * 3);
  }
  memory.pool.tables = state / 2;
  memory.pool.changes = state / 4;
  memory.store_bytes = state / 4;
  return memory;
}

}  // namespace weir::detail
