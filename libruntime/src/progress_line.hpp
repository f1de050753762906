#pragma once

#include <deque>

#include "actors/src/graph.hpp"

namespace weir::detail {

/// One line on a terminal that rewrites itself, unless results go to the same terminal.
class ProgressLine {
public:
  explicit ProgressLine(const Graph& graph);
  ~ProgressLine();

  bool is_seen() const { return terminal_; }
  /// For input that ends it shows how far the job is, its rate and the time left. Else it shows `tally`.
  void update(const JobMetrics& job, const std::string& tally);

private:
  struct Look {
    std::uint64_t attempt;
    double seconds;
    double share;
    std::uint64_t read;
  };

  std::string outlook(const JobMetrics& job, double share);

  bool terminal_;
  bool results_on_terminal_;
  bool shown_ = false;
  /// The last few, oldest first.
  std::deque<Look> looks_;
};

}  // namespace weir::detail
