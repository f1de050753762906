#pragma once

#include "slice_progress.hpp"
#include "weir/detail/slice_kernel.hpp"
#include "window_engine.hpp"

namespace weir::detail {

/// The engine of tumbling and sliding windows in event time, with the default trigger.
///
/// Time is cut into slices at every window's start and end, and a record is added to one slice, however many windows it
/// is in. Windows fire in order, for all keys at once, so there are no timers. A slice is dropped when its last window
/// has expired.
///
/// A window that does not overlap others is one slice. Overlapping windows fire from one *running window* per key, kept
/// as two stacks, so that each slice is merged twice and no aggregate needs to subtract. The *front* holds the slices
/// up to a boundary that depends on the time alone. It is built newest slice first, noting for each slice the total of
/// those after it; so a slice leaves by assignment. The *back* takes slices as they enter. Each window goes through:
///
///     between ──▶ build_front ──▶ extend_back ──▶ emit ──▶ retire ──▶ between
///        └──the front is not used up──┘
///
/// Past its memory, an aggregate that may be grouped in any way spills to a SliceLog. A running window would have to
/// read and write every key there, so while the log holds anything each window is one phase, *merge*, over all its
/// slices.
///
/// Each phase is a scan that can stop anywhere. Where it stands is in SliceProgress.
class SlicedWindow final : public WindowEngine {
public:
  SlicedWindow(OperatorContext& context, WindowSpec spec, std::unique_ptr<SliceKernel> kernel);

  void start() override;
  std::size_t process(std::size_t input, Batch& batch, std::size_t from, std::size_t to) override;
  bool fire(std::size_t limit) override;
  void before_snapshot(CheckpointId) override { saved_ = {at_}; }
  void report() override;

private:
  using Phase = SliceProgress::Phase;

  std::size_t merge_partials(Batch& batch, std::size_t from, std::size_t to);
  void add_uncached(Batch& batch, std::size_t index);
  void update_fired_windows(Batch& batch, std::size_t index);
  void repair_running_window(Batch& batch, std::size_t index, Millis changed_slice);
  SpaceBase& open_slice(Millis name);
  std::span<const Millis> slices_between(Millis from, Millis to);

  std::optional<Millis> next_window() const;
  bool begin_window(Millis first_open);
  std::size_t step(std::size_t limit);
  std::size_t build_front(ScanStep scan);
  std::size_t extend_back(ScanStep scan);
  std::size_t emit(ScanStep scan);
  std::size_t retire(ScanStep scan);
  std::size_t merge(std::size_t limit);
  void enter(Phase phase, Millis edge = 0);
  void end_window();

  bool logging() const { return partials_ != nullptr && !partials_->empty(); }
  bool may_log(Millis slice) const;
  void give_up_running_window();

  Millis boundary() const;
  bool front_used_up() const;
  void drop_running_window();
  Millis expiry_of_slice(Millis name) const;
  void drop_expired();

  Window window_at(Millis start) const { return {timestamp(start), timestamp(start + spec_.size)}; }
  bool complete(Millis start) const { return start + spec_.size - 1 <= context_.watermark; }

  std::unique_ptr<SliceKernel> kernel_;
  TableBase& slices_;
  /// Both are null if the kernel has no log.
  SliceLog* log_;
  PartialLogBase* partials_;
  /// Null unless windows overlap.
  RunningWindowKernel* running_ = nullptr;
  std::vector<SliceProgress>& saved_;
  SliceProgress at_;
  /// Holds only slices whose windows are all open, so a record that finds its slice here needs no further check.
  SliceCache cache_;
  /// No watermark below this changes anything.
  Millis next_due_ = min_time;
  /// Partials have come into the table, so the step should end and let the task make room.
  bool brought_back_ = false;
  std::vector<Millis> listed_slices_;
  std::vector<Window> updated_windows_;
};

}  // namespace weir::detail
