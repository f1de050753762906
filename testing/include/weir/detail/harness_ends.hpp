// The two ends of a harness: what a test gives to its inputs, and what has reached its outputs.
#pragma once

#include <deque>
#include <functional>

#include "weir/detail/operator.hpp"

namespace weir {

class Harness;

namespace detail {

/// What a test has given one input, and the operator has not yet taken.
struct Script {
  std::deque<std::function<void(OperatorContext&)>> steps;
  std::function<void()> wake;
  Millis watermark = min_time;
  bool idle = false;
  bool ended = false;
};

/// The part of a TestInput that does not depend on the record type.
class AnyTestInput {
public:
  AnyTestInput(Harness& harness, std::shared_ptr<Script> script) : harness_{&harness}, script_{std::move(script)} {}

  /// Has the input's operator take `step`, and returns when all that follows from it has happened.
  void give(std::function<void(OperatorContext&)> step) const;
  void watermark(Timestamp time) const;
  void set_idle(bool idle) const;
  void end() const;

private:
  Harness* harness_;
  std::shared_ptr<Script> script_;
};

/// What has reached one output.
struct Recording {
  virtual ~Recording() = default;
  virtual void add(Batch& batch, std::size_t index, Millis watermark) = 0;

  std::vector<Timestamp> watermarks;
  std::vector<bool> idle_changes;
};

template <class T, class Entry>
struct RecordingOf final : Recording {
  void add(Batch& batch, std::size_t index, Millis watermark) override {
    records.push_back({std::move(values_of<T>(batch)[index]), timestamp(batch.times()[index]), timestamp(watermark)});
  }

  std::vector<Entry> records;
  /// How many of them the test has taken.
  std::size_t taken = 0;
};

/// Records and lists of them, unless the user has given them an `operator<<`.
template <class T>
concept ShownAsJson = (Described<T> || (Container<T> && Described<Element<T>>)) && Encodable<T> &&
                      !requires(std::ostream& out, const T& value) { out << value; };

}  // namespace detail
}  // namespace weir
