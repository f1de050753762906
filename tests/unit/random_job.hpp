#pragma once

#include <map>
#include <set>

#include "simulation.hpp"

namespace random_job {

using Events = std::vector<Event>;

/// A job drawn from a seed, and beside it a model that works out its output on plain vectors.
///
/// The model knows nothing of order or speed, so the output must not depend on them. Records are late only on their way
/// from a source of one split into a window, and what comes out there never reaches another operator that uses time.
class RandomJob {
public:
  /// How many records were read from each split, by its name. A split that is not named was read to its end.
  using Progress = std::map<std::string, std::size_t>;

  /// `simulation` delays the replies to its async calls.
  RandomJob(Random& random, Simulation& simulation);

  const weir::Job& job() const { return job_; }
  /// The sorted lines of each output folder.
  std::map<std::string, Lines> expected(const Progress& progress = {}) const;
  /// How many records the sources hold.
  std::size_t records() const { return records_; }
  /// The kinds of operator that it has, and that some record reaches.
  const std::set<std::string>& kinds() const { return kinds_; }
  /// One line for each stream.
  const std::string& description() const { return description_; }

private:
  /// What the model knows while it works out a stream: those before it, by their numbers.
  struct Known {
    const Progress& progress;
    std::vector<Events> streams;
  };
  using Model = std::function<Events(const Known&)>;

  struct Flow {
    weir::Stream<Event> stream;
    Model model;
    /// No record of it is behind its watermark.
    bool on_time = true;
    bool used = false;
  };

  std::size_t add(const std::string& kind, const std::vector<std::size_t>& inputs, weir::Stream<Event> stream,
                  Model model);
  std::size_t pick(const std::function<bool(std::size_t)>& fits);
  std::size_t pick_any();
  std::size_t pick_on_time();
  weir::Stream<Event> stream(std::size_t flow) const { return flows_[flow].stream; }

  std::size_t add_source(const std::vector<Events>& splits, Int disorder);
  void add_source_on_time();
  void add_window_with_late_records();
  std::size_t add_window(std::size_t input, std::optional<Int> disorder_of_late_input);
  void add_window_on_time();
  void add_map();
  void add_filter();
  void add_flat_map();
  void add_union();
  void add_async_call();
  void add_process_function();
  void add_broadcast_state();
  void add_interval_join();
  void add_window_join();
  void add_sinks();

  Random& random_;
  Simulation& simulation_;
  weir::Job job_{"random"};
  std::vector<Flow> flows_;
  const Progress whole_input_;
  Known whole_{whole_input_};
  std::map<std::string, std::size_t> outputs_;
  std::size_t records_ = 0;
  std::set<std::string> kinds_;
  std::string description_;
};

}  // namespace random_job
