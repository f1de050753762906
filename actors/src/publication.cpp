#include "publication.hpp"

#include "wiring.hpp"
namespace weir::detail {

Publication Publication::of(const Plan& plan, Manifest head, const Barrier& barrier,
                            std::map<ActorId, message::Saved>& saved) {
  Publication publication{.checkpoint = std::move(head), .savepoint_folder = barrier.savepoint};
  auto& operators = publication.checkpoint.operators;
  for (std::size_t vertex = 0; vertex < plan.stages().size(); ++vertex) {
    const auto& stage = plan.stages()[vertex];
    operators.push_back({.name = stage.name,
                         .signature = plan.graph().vertices[vertex].signature,
                         .wiring = plan.wiring(vertex),
                         .owner = plan.graph().vertices[vertex].owner,
                         .input_shapes = input_shapes_of(plan.graph(), vertex),
                         .origin = plan.graph().vertices[vertex].origin});
    for (ActorId id = stage.first; id < stage.first + stage.parallelism; ++id) {
      operators.back().instances.push_back(std::move(saved.at(id).snapshot));
      publication.next_sequences[id] = saved.at(id).next_sequence;
    }
  }
  if (barrier.savepoint.empty()) return publication;

  // A savepoint is the same snapshots with files of its own.
  Manifest& savepoint = publication.savepoint.emplace(publication.checkpoint);
  savepoint.savepoint = true;
  auto task = saved.begin();
  for (auto& op : savepoint.operators) {
    for (auto& instance : op.instances) {
      instance.files = task->second.savepoint_files;
      ++task;
    }
  }
  return publication;
}

Message Publication::write(CheckpointFolder* folder, FileSystem& files) const {
  message::Published published{.checkpoint = checkpoint.id.number, .manifest_bytes = to_bytes(checkpoint).size()};
  try {
    if (folder != nullptr) folder->publish(checkpoint);
  } catch (const StateFileGone& error) {
    published.error = error.what();
    published.state_file_gone = true;
    return published;
  } catch (...) {
    auto failure = current_failure();
    if (!failure.transient) return failure;
    published.error = failure.error;
    return published;
  }
  // A savepoint that cannot be written is the caller's problem, and no reason to stop the job.
  try {
    if (savepoint) publish_savepoint(files, savepoint_folder, *savepoint);
  } catch (const Error& error) {
    published.error = error.what();
    return published;
  }
  try {
    if (folder != nullptr) folder->collect_garbage(next_sequences);
  } catch (const Error& error) {
    log(LogLevel::warning, std::string{"old checkpoint files are left for next time: "} + error.what());
  }
  return published;
}

}  // namespace weir::detail
