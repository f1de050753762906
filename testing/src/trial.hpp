#pragma once

#include "recorded_job.hpp"

namespace weir::detail {

/// One process of a user's job in a simulation, from its start to its end.
struct Life {
  enum class End : std::uint8_t { finish, stop, crash, power_cut };

  /// Seeds the order in which actors take their steps. Zero is the undisturbed run's.
  std::uint64_t interleaving = 0;
  std::uint32_t parallelism = 1;
  std::uint32_t batch_size = 4096;
  /// Records a second. A slow life has many checkpoints.
  double rate = 0;
  bool evicts = false;
  bool unaligned = false;
  End end = End::finish;
  /// It ends so many steps after it has read so many records.
  std::uint64_t end_after_records = 0;
  std::uint64_t end_after_steps = 0;

  friend bool operator==(const Life&, const Life&) = default;
};

/// All that a seed does to a job. Each fault is spelt out, so that it can be taken away by itself. With no fault it is
/// the undisturbed run.
struct Trial {
  Duration clock_shift{0};
  /// The last one finishes.
  std::vector<Life> lives{Life{}};

  /// For a job that reads so many records.
  static Trial draw(std::uint64_t seed, std::uint64_t records);
  /// Trials with fewer faults, the simplest first.
  std::vector<Trial> simpler() const;
  /// Such as "parallelism 3, a crash after 40 records; then parallelism 1".
  std::string text() const;
  /// Throws the job's Error if it fails.
  void run(const RecordedJob& job, bool repeatable) const;

  friend bool operator==(const Trial&, const Trial&) = default;
};

}  // namespace weir::detail
