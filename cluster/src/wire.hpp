#pragma once

#include "actors/src/messages.hpp"
#include "shared_folders.hpp"

// What nodes say to each other, inside CAF's messages. Only equal versions talk, so nothing here is a promise.
namespace weir::detail::wire {

/// A worker to the coordinator. It must stay the second kind of frame, and keep these fields, for the version check.
struct Join {
  std::vector<std::string> job;
  std::string address;
  std::uint32_t threads = 0;
};
WEIR_RECORD(Join, job, address, threads);

/// The coordinator to a worker: the job is over for it. Like Join, it keeps its place and fields.
struct Dismiss {
  /// Empty if the job ended cleanly.
  std::string error;
  bool finished = false;
};
WEIR_RECORD(Dismiss, error, finished);

/// A worker to another, on connecting.
struct Greet {
  std::string address;
};
WEIR_RECORD(Greet, address);

struct Deploy {
  Manifest start;
  std::string start_folder;
  std::vector<StageLayout> layout;
  std::vector<std::string> nodes;
  std::uint32_t node = 0;
  /// Whether the job has run in this process, so that it can go on without a node that proves unfit.
  bool established = false;

  std::uint32_t parallelism = 0;
  std::uint32_t batch_size = 0;
  std::uint32_t credits = 0;
  double rate = 0;
  std::string checkpoint_dir;
  Duration checkpoint_interval{};
  bool allow_dropped_state = false;
  bool repeatable = false;
  std::vector<InputSample> inputs;
  /// The coordinator's --http address, if it has one.
  std::string page;
};
WEIR_RECORD(Deploy, start, start_folder, layout, nodes, node, established, parallelism, batch_size, credits, rate,
            checkpoint_dir, checkpoint_interval, allow_dropped_state, repeatable, inputs, page);

/// The attempt is over.
struct Halt {};
WEIR_RECORD(Halt);

struct Report {
  std::uint64_t epoch = 0;
  std::vector<std::pair<ActorId, ActorMetrics>> actors;
};
WEIR_RECORD(Report, epoch, actors);

/// A message for an actor of one epoch. `body` points into the frame.
struct Routed {
  std::uint64_t epoch = 0;
  ActorId to = 0;
  std::string_view body;
};

using Frame = std::variant<Routed, Join, Dismiss, Greet, Deploy, Halt, Report>;

/// For all but Routed.
std::string seal(const Frame& frame);
std::string seal(std::uint64_t epoch, ActorId to, const Message& message);

/// These throw Error for bytes that are damaged, or that do not fit the plan.
Frame unseal(std::string_view bytes);
Message read_message(const Routed& routed, const Plan& plan);

/// The version and each operator, a line each. Nodes whose lines differ cannot run one job.
std::vector<std::string> describe_job(const Graph& graph);

}  // namespace weir::detail::wire
