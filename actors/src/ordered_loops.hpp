#pragma once

#include "input_loop.hpp"
#include "saved_order.hpp"

// The input loops of a repeatable job. None ever waits inside a channel: what is not yet due is taken and held, so
// credits and barriers flow as they always do.
namespace weir::detail {

/// The loop that a stage's ordering calls for. All arguments outlive it.
std::unique_ptr<InputLoop> make_input_loop(const Plan& plan, std::size_t stage, Inlets& inlets,
                                           OperatorContext& context);

/// What they share: how far each channel has come, the records that wait, and the state for both.
class OrderedLoop : public InputLoop {
public:
  OrderedLoop(const Plan& plan, std::size_t stage, Inlets& inlets, OperatorContext& context);

  void declare_state() override;
  void before_snapshot(bool saves) override;

protected:
  virtual void restore_rises(const std::vector<SavedRises>& /*edges*/) {}
  virtual std::vector<SavedRises> save_rises() const { return {}; }
  /// Nothing more comes on that edge.
  virtual void on_last_frontier(std::size_t /*edge*/) {}
  void on_channel_ended(const Inlets::Channel& channel) override;

  /// For a loop that does not sort, after a restore from one that did.
  void queue_waiting_records();
  void take_frontier(const Inlets::Channel& channel, const Batch& batch);
  /// All that has a lower place has arrived.
  PlaceView frontier() const { return view_of(frontiers_[lowest_channel_]); }
  bool is_busy(const Operator& op) const { return op.unfinished() || op.saturated() || firing(); }

  const Graph& graph_;
  std::size_t stage_;
  const Vertex& vertex_;
  const Ordering& ordering_;
  OutputPlacer placer_;
  Sorter sorter_;
  const Place last_place_ = last_place();

private:
  void set_frontier(std::size_t channel, const Place& frontier);

  /// The checkpoint is unaligned, so the job goes on with the very channels that it had.
  bool resumes_in_flight_;
  std::vector<Place> frontiers_;
  std::size_t lowest_channel_ = 0;
  std::vector<SavedOrder>* saved_ = nullptr;
};

/// For an operator that passes records on. It sorts nothing, and gives each result its record's place.
class CarryingLoop final : public OrderedLoop {
public:
  using OrderedLoop::OrderedLoop;

  void declare_state() override;
  Step step(Operator& op, std::size_t limit) override;
  bool halfway() const override { return firing() || placer_.awaits_answers(); }

private:
  std::size_t process(Operator& op, const Inlets::Channel& channel, const message::Data& data, std::size_t to) override;
  void on_batch_taken(const Inlets::Channel& channel, Batch& batch) override;
  void fire(Operator& op, std::size_t limit) override;
  void resume(Operator& op, std::size_t limit) override { placer_.resume(op, limit); }
  void tick(Operator& op, std::size_t limit) override;
};

/// For a window or join that takes its records in any order. A record that is ahead of its split's watermark goes
/// straight in, as it is on time whenever it comes. One that is behind waits until the operator's watermark is just
/// what its split's was, and the watermark stops there for it.
class DeferringLoop final : public OrderedLoop {
public:
  using OrderedLoop::OrderedLoop;

  void declare_state() override;
  Step step(Operator& op, std::size_t limit) override;
  bool halfway() const override { return firing() || has_due_record() || context_.watermark < allowed_watermark(); }

private:
  std::size_t process(Operator& op, const Inlets::Channel& channel, const message::Data& data, std::size_t to) override;
  void on_batch_taken(const Inlets::Channel& channel, Batch& batch) override { take_frontier(channel, batch); }
  void follow_valve(Operator& op, std::size_t limit) override;

  void defer(std::size_t edge, Batch& batch, std::size_t index);
  Millis allowed_watermark() const;
  bool has_due_record() const;

  /// For each edge, the batch that deferred records are added to.
  std::vector<std::shared_ptr<Batch>> open_batches_{vertex_.inputs.size()};
};

/// For an operator that depends on order. Each instance gets its records and every rise of the watermark in the order
/// of their places, which is just what one instance behind one reader would see of those keys.
class SortingLoop final : public OrderedLoop {
public:
  using OrderedLoop::OrderedLoop;

  Step step(Operator& op, std::size_t limit) override;
  bool halfway() const override { return firing() || placer_.awaits_answers() || lowest_held() < frontier(); }

private:
  struct NextRise {
    std::size_t edge;
    PlaceView place;
  };

  std::size_t take_batch(Operator& op, Inlets::Channel& channel, message::Data& data, std::size_t limit) override;
  void on_last_frontier(std::size_t edge) override;
  void follow_valve(Operator& /*op*/, std::size_t /*limit*/) override {}
  void fire(Operator& op, std::size_t limit) override;
  void resume(Operator& op, std::size_t limit) override { placer_.resume(op, limit); }
  void tick(Operator& op, std::size_t limit) override;
  void restore_rises(const std::vector<SavedRises>& edges) override;
  std::vector<SavedRises> save_rises() const override { return edges_; }

  void add_rise(std::size_t edge, Rise rise);
  std::optional<NextRise> next_rise() const;
  /// Of a record or a rise. `last_place` if nothing is held.
  PlaceView lowest_held() const;
  std::size_t release(Operator& op, std::size_t limit);
  std::size_t release_records(Operator& op, PlaceView bound, std::size_t most);
  void release_rise(Operator& op, NextRise next, std::size_t limit);
  Millis lowest_watermark() const;
  void tell_own_watermark();

  /// `to_come` is a heap.
  std::vector<SavedRises> edges_;
  /// For an operator that emits its own: the last that downstream was told.
  Millis told_watermark_ = min_time;
};

}  // namespace weir::detail
