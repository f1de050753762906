#include "job_health.hpp"

#include <fmt/format.h>

#include "wording.hpp"

namespace weir::detail {

std::optional<Finding> stalled_checkpoint(const JobMetrics& job) {
  const auto running = std::ranges::find(job.checkpoints, true, &CheckpointMetrics::in_progress);
  if (running == job.checkpoints.end() || running->duration < patience + Duration{1000}) return std::nullopt;
  const auto evidence = fmt::format("It began {} ago", roughly(running->duration));
  // Operators are listed upstream first, so the first that has not saved is not waiting for another.
  for (const auto& op : job.operators) {
    for (const auto& actor : op.actors) {
      if (actor.checkpoint >= running->id.number) continue;
      return Finding{
          "checkpoint_stalled", op.name, fmt::format("Checkpoint {} waits for {}.", running->id.number, quote(op.name)),
          fmt::format("{}, and instance {}, which is {}, has not reached its barrier.", evidence, actor.instance,
                      enumerator_name(type_info<Activity>(), &actor.activity)),
          running->savepoint ? "A savepoint waits for all records ahead of it. Look for what makes this operator slow."
                             : "Look for a call in it that blocks, such as to a server or a pipe that nobody reads."};
    }
  }
  return Finding{"checkpoint_stalled", "storage",
                 fmt::format("Checkpoint {} waits for its storage.", running->id.number),
                 evidence + ", and every operator has handed over its state.",
                 "Use faster storage, or a longer --checkpoint-interval."};
}

std::optional<Finding> failed_checkpoint(const JobMetrics& job) {
  const auto last = std::find_if(job.checkpoints.rbegin(), job.checkpoints.rend(), [](const auto& checkpoint) {
    return !checkpoint.in_progress && !checkpoint.savepoint;
  });
  if (last == job.checkpoints.rend() || last->error.empty()) return std::nullopt;
  return Finding{"checkpoint_failed", "storage", "Checkpoints are failing, so no output is committed.",
                 fmt::format("Checkpoint {} failed: {}.", last->id.number, last->error),
                 "Mend that cause; the next checkpoint commits all that is waiting."};
}

std::optional<Finding> setback(const JobMetrics& job) {
  if (!job.last_error_at) return std::nullopt;
  const auto evidence = fmt::format("At {}: {}", format_time(*job.last_error_at), job.last_error);
  if (job.state == JobState::failed) {
    return Finding{"job_failed", "job", "The job has failed.", evidence,
                   job.checkpointing
                       ? "Mend that cause and start it again. It goes on from its last checkpoint."
                       : "Mend that cause and start it again. With --checkpoint-dir it would go on from where it was."};
  }
  const bool has_recovered = std::ranges::any_of(job.checkpoints, [&](const CheckpointMetrics& checkpoint) {
    return checkpoint.started >= *job.last_error_at && !checkpoint.in_progress && checkpoint.error.empty();
  });
  if (has_recovered || job.state >= JobState::finished || job.worker) return std::nullopt;
  return Finding{"restarting", "job",
                 job.state == JobState::restarting ? "The job is restarting from its last checkpoint."
                                                   : "The job has restarted, and has completed no checkpoint since.",
                 evidence,
                 "If that cause has passed, the job recovers by itself and loses nothing. Otherwise mend it."};
}

Finding only_a_worker(const JobMetrics& job) {
  return {"worker", "job", "This node is a worker.", "It knows only its own actors, and not how the job is doing.",
          job.coordinator_page.empty() ? "Give the coordinator --http, and look there."
                                       : fmt::format("Look at the coordinator, http://{}", job.coordinator_page)};
}

}  // namespace weir::detail
