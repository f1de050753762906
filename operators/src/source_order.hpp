#pragma once

#include <queue>

#include "core/src/places.hpp"
#include "split_schedule.hpp"

namespace weir::detail {

/// Which of a stream's records carry their places.
enum class Placing : std::uint8_t {
  none,
  /// Those that are behind their split's watermark.
  behind,
  /// All, and every rise of the watermark goes with them.
  all,
};

/// A source's part in a repeatable job. It gives records their places, tells how far the instance has come, and keeps
/// it from reading much that would only wait in a sorter.
///
/// A *front* is a split's watermark and label as one text, which sorts as places do. The *horizon* is the lowest front
/// of all the splits that meet ours. What was read beyond it is the *lead*. Once that is too large, only a split at the
/// horizon is read. The lowest split of all is always there, so the job cannot stall.
class SourceOrder {
public:
  SourceOrder(Placing placing, std::string source, bool read_first)
      : placing_{placing}, source_{std::move(source)}, read_first_{read_first} {}

  std::string label_of(std::string_view split) const;

  /// `first` is the place of the record at `from`, and `rises` are those of its split from there on.
  void place(Batch& batch, std::size_t from, PlaceView first, std::span<const Mark> rises);
  /// Says that a split's watermark stands at a value, which it may have risen to before a restore.
  void repeat_rise(Batch& batch, Millis watermark) const;
  /// No record that is yet to be read has a lower place.
  void set_frontier(Batch& batch, PlaceView frontier);
  const Place& frontier() const { return frontier_; }
  const std::string& front() const { return front_; }
  /// The front of an instance that holds nothing back.
  static std::string last_front();

  /// Until this is first called, the instance's splits meet no others.
  void set_group_front(const std::string& front) { group_front_ = front; }
  bool may_read(const Split& split);
  /// How many records one read should take, so that each of many splits can have its turn within the lead.
  static std::size_t share_of_lead(std::size_t splits);
  /// Whether the group should hear of the front again.
  bool take_news();

private:
  /// The front of a read's last record, and what the read weighs.
  using Read = std::pair<std::string, std::size_t>;

  std::size_t place_run(Batch& batch, std::size_t from, std::size_t to, PlaceView first) const;

  Placing placing_;
  std::string source_;
  bool read_first_;
  Place frontier_;
  std::string front_;
  std::optional<std::string> group_front_;
  std::priority_queue<Read, std::vector<Read>, std::greater<>> ahead_;
  std::size_t lead_ = 0;
  std::size_t untold_ = 0;
};

}  // namespace weir::detail
