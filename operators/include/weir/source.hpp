// Writing a source of your own: it names its splits, and opens a reader for each at a saved position.
#pragma once

#include <span>

#include "weir/detail/any_source.hpp"
#include "weir/instance_context.hpp"

namespace weir {

/// What a reader says of its split after a call.
enum class ReadStatus : std::uint8_t {
  more,       ///< There is a backlog, even if this call got none of it. The split is neither idle nor passed over.
  caught_up,  ///< All that exists has been read; more may come.
  end,
};

/// What a source is told when it is asked for its splits.
struct SplitRequest {
  std::uint32_t parallelism = 1;
  /// The splits that the job already has, from its checkpoint or an earlier call. They stay, listed again or not.
  std::span<const std::string> known;
};

/// What a source can do. A source names it as `Traits`.
struct SourceTraits {
  /// Whether calls may block. If so, each instance gets a thread of its own, as a blocking Sink does.
  bool blocking = true;
  /// Whether `open` can go back to a position.
  bool replayable = true;
  /// Whether readers may be closed and opened again at their position, so that many splits need few descriptors.
  bool reopenable = false;
  /// Whether records come with timestamps of their own.
  bool timestamps = false;
  /// How often to ask for new splits. A source that has this never ends.
  std::optional<Duration> discovery;
};

/// Takes what a reader emits. Valid during one call of `read`.
template <class T>
class SourceOutput {
public:
  explicit SourceOutput(detail::ReadCall& call) : call_{call} {}

  /// How many records this call should emit at most.
  std::size_t limit() const { return call_.limit; }

  void emit(T record, Timestamp time = Timestamp::min()) { batch().push(std::move(record), detail::millis(time)); }

  /// Emits `make(0)` to `make(count - 1)`, without timestamps, in one tight loop.
  template <class Make>
  void emit_each(std::size_t count, Make&& make) {
    batch().push_each(count, std::forward<Make>(make));
  }

  /// Sends a record to the stream's `rejected()` output, or fails the job if nothing reads that.
  void reject(BadRecord record) { call_.reject(std::move(record)); }

  /// Says when to read again, for a reader that has nothing now and knows when it will.
  void retry_after(std::chrono::nanoseconds delay) { call_.retry_after = delay.count(); }

private:
  detail::BatchOf<T>& batch() { return static_cast<detail::BatchOf<T>&>(call_.batch); }

  detail::ReadCall& call_;
};

/// Reads one split, in order. Its calls come from one thread at a time.
template <class T>
class SplitReader : public detail::AnyReader {
public:
  /// Emits what is at hand, and does not wait for more to arrive.
  virtual ReadStatus read(SourceOutput<T>& out) = 0;

  /// What `Source::open` needs to go on just after the last record emitted or rejected. Checkpoints hold it.
  std::string position() const override = 0;

  /// A checkpoint that holds `position` is complete, so what came before it will not be asked for again.
  void committed(std::string_view /*position*/) override {}

  /// Blocks until there may be something to read, for `longest` at most. False if the reader cannot wait: it is polled.
  bool wait(Duration /*longest*/) override { return false; }

  /// How much is left to read, in any unit, for the metrics.
  std::optional<std::uint64_t> backlog() const override { return std::nullopt; }

  /// Where the last call's `index`th record came from, for messages.
  std::string where(std::size_t /*index*/) const override { return {}; }

private:
  ReadStatus read_records(detail::ReadCall& call) final {
    SourceOutput<T> out{call};
    return read(out);
  }
};

/// Where records come from. It is copied for each instance of the operator, and each split goes to one of them.
template <class T>
class Source : public detail::AnySource {
public:
  using Record = T;

  /// By default it may block, can replay, gives no timestamps, and has a fixed set of splits.
  Traits traits() const override { return {}; }

  /// Names the parts that can be read side by side, each in order: files, partitions. Checkpoints hold the names.
  std::vector<std::string> splits(const SplitRequest& request) override = 0;

  /// Called on each instance's copy before it opens a split. The context outlives the source.
  void start(InstanceContext& /*context*/) override {}

  /// `position` is what a reader of this split last gave, or empty at the split's start.
  virtual std::unique_ptr<SplitReader<T>> open(const std::string& split, const std::string& position) = 0;

private:
  std::unique_ptr<detail::AnyReader> open_reader(const std::string& split, const std::string& position) final {
    return open(split, position);
  }
};

}  // namespace weir
