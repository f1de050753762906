#pragma once

#include "support.hpp"
#include "testing/src/memory_file_system.hpp"

/// Runs whole jobs on one thread, on a disk in memory, with every choice drawn from one seed.
class Simulation {
public:
  explicit Simulation(Random& random) : random_{random} {}

  /// With random parallelism, batch size, credits and memory, and actors in random order.
  void run(const weir::Job& job);

  /// The same with checkpoints, through stops, crashes, power cuts and a full disk, each time at another parallelism.
  /// `after_each` may look at the disk whenever the job is down.
  void run_through_faults(const weir::Job& job, const std::function<void()>& after_each);

  /// The lines of a folder's committed files, sorted.
  Lines committed(const std::string& folder) const;
  /// The names in a folder that start with `prefix`.
  Lines files(const std::string& folder, const std::string& prefix) const;
  const weir::JobMetrics& metrics() const { return metrics_; }

private:
  void run_once(const weir::Job& job, bool checkpoints, bool faults);

  Random& random_;
  std::shared_ptr<weir::detail::MemoryFileSystem> disk_ = std::make_shared<weir::detail::MemoryFileSystem>();
  weir::JobMetrics metrics_;
};
