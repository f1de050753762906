#pragma once

#include "combining_gain.hpp"
#include "operators/src/combiner.hpp"

namespace weir::detail {

/// Runs a Combiner at the sending end of a keyed edge, and decides which records it may hold, and for how long.
///
/// # Why it never changes which records are late
///
/// A record is late, or updates a window that has fired, if the receiver's watermark has closed one of its windows when
/// it arrives. A held record arrives later than it would have alone, so the danger is that the receiver's watermark
/// passes such a window in between. Three rules rule that out.
///
/// 1. Know how far each receiver can get without us. A receiver's watermark is the smallest of its inputs', so while it
///    counts our channel it cannot pass the last watermark that we sent. But it may be past that already, if it went on
///    while we were idle. So each credit brings a *floor*: the higher of the receiver's watermark and ours as it knows
///    it, or nothing if it does not count our channel. Until we send a higher watermark, it stays at or below its
///    floor. Nothing is held unless every receiver has given a floor.
/// 2. Hold only what is safe. A record is held only if all its windows close after our watermark and every floor. Any
///    other record travels as it is, in its place among the watermarks, and the receiver judges it as it always does.
///    So does one that a repeatable job has found to be behind its own split's watermark.
/// 3. Release before the receiver can move on. Partials are sent ahead of the first watermark that closes one of their
///    windows, and ahead of any change of status, barrier or end. Channels keep their order, so they arrive first.
///
/// So a held record arrives while all its windows are open. Alone it would have arrived no later, and been on time too.
///
/// Going idle lets the receivers go on without us, so a change of status voids the floors. That includes those in
/// credits still on their way, which were written before the receiver knew.
///
/// Since all is released ahead of a barrier, there is nothing to save in a checkpoint.
class PreAggregation {
public:
  /// The edge that it sends on. It has one lane for each receiver.
  class Sender {
  public:
    virtual ~Sender() = default;
    /// Sends one record of the batch that is being taken as it is, behind `watermark`.
    virtual void send_record(Batch& batch, std::size_t index, Millis watermark) = 0;
    virtual void send_partials(std::size_t lane, BatchPtr partials) = 0;
  };

  struct Sizes {
    std::size_t lanes = 1;
    /// Of a full batch of records, and the most partials that go into one batch.
    std::size_t batch_size = 0;
    std::size_t partials_per_batch = 0;
    std::size_t combiner_bytes = SIZE_MAX;
  };

  /// `combining` and `sender` outlive this object.
  PreAggregation(const Combining& combining, Sender& sender, Sizes sizes);

  /// Takes the batch's records, which follow `watermark`, and returns true. Or it takes none and returns false, and the
  /// caller sends them. Either way it has released what the batch's watermarks close, so the caller may send those.
  bool offer(Batch& batch, Millis watermark);
  /// Comes before any change of status, barrier or end is sent.
  void release_all() { release(max_time); }

  void on_credit(std::size_t lane, std::optional<Millis> floor);
  /// A change of status is being sent, and so many credits will come for what was sent before it.
  void void_floor(std::size_t lane, std::size_t credits_to_come);

private:
  struct Receiver {
    std::optional<Millis> floor;
    /// So many credits are still to come whose floors are void.
    std::size_t void_credits = 0;
  };

  bool worth_combining(const Batch& batch);
  std::optional<Millis> highest_floor() const;
  void take(Batch& batch, Millis watermark, Millis floor);
  void release(Millis watermark);

  const Combining& combining_;
  Sender& sender_;
  std::size_t batch_size_;
  std::unique_ptr<Combiner> combiner_;
  PartialBatches partials_;
  CombiningGain gain_;
  std::vector<Receiver> receivers_;
};

}  // namespace weir::detail
