#pragma once

#include <deque>

#include "edge_writer.hpp"

namespace weir::detail {

/// All of a task's outgoing edges. It takes the operator's output from its ports, and gives it to the edges that read
/// each.
class Outlets {
public:
  /// All references outlive this object.
  Outlets(const Plan& plan, const Options& options, ActorId task, Executor& executor, ActorMetrics& metrics,
          FlowLimits limits = {});

  std::vector<Port> make_ports() const;
  /// Makes a port's first batch smaller, if its records may be this large.
  void expect_records_of(std::size_t bytes, std::vector<Port>& ports) const;

  /// Empties the ports that are nearly full, or all of them.
  void take_full(std::vector<Port>& ports);
  void take_all(std::vector<Port>& ports);

  /// As EdgeWriter's, on every edge.
  void flush();
  void flush_where_free();
  void release_partials();
  void hurry(std::uint64_t checkpoint);
  template <class Item>
  void broadcast(const Item& item) {
    for (auto& edge : edges_) edge.broadcast(item);
  }

  void on_credit(message::Credit credit);

  /// Whether something waits for a credit. Then the task takes no more input, which is how backpressure travels.
  bool blocked() const { return blocked_channels_ > 0; }
  void report();

private:
  std::size_t room_for(std::size_t record_bytes, std::size_t most) const;
  void fit_room_to_records(Port& port) const;
  void take(std::size_t port, Port& from);

  const Vertex& vertex_;
  std::size_t batch_size_;
  FlowLimits limits_;
  ActorMetrics& metrics_;
  std::size_t blocked_channels_ = 0;
  std::deque<EdgeWriter> edges_;
};

}  // namespace weir::detail
