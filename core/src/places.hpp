#pragma once

#include <compare>
#include <optional>
#include <vector>

#include "weir/detail/batch.hpp"

// Where records stand in the one order of a repeatable job. docs/architecture.md has the whole picture.
namespace weir::detail {

// Labels and the parts of a path start with one of these.
namespace place_byte {
/// Goes ahead of any label of a source that is read first.
inline constexpr char table = '\x00';
/// Any other split, and any part of a record's path.
inline constexpr char record = '\x01';
/// Above all splits.
inline constexpr char no_split = '\xFE';
/// A watermark, which rises after all that its cause has emitted.
inline constexpr char rise = '\xFF';
}  // namespace place_byte

/// The places of tables that are read first are below all others. Beyond that they compare field by field, which is the
/// order in which one reader would have met their records.
template <class Text>
struct BasicPlace {
  /// That of the record's split, just before the record was read.
  Millis watermark = min_time;
  /// The split's label. It is empty for a record that has no place.
  Text split{};
  /// It rises within the split.
  std::uint64_t number = 0;
  /// Each step at which one cause has several effects adds to this, so that all effects lie between their cause and the
  /// next.
  Text path{};

  bool is_set() const { return !split.empty(); }
  bool comes_first() const { return split.empty() || split.front() == place_byte::table; }
  WEIR_FIELDS(BasicPlace, watermark, split, number, path)
};
using Place = BasicPlace<std::string>;
using PlaceView = BasicPlace<std::string_view>;

inline PlaceView view_of(const Place& place) { return {place.watermark, place.split, place.number, place.path}; }
inline Place copy_of(PlaceView place) {
  return {place.watermark, std::string{place.split}, place.number, std::string{place.path}};
}

template <class One, class Other>
bool operator<(const BasicPlace<One>& a, const BasicPlace<Other>& b) {
  if (a.watermark != b.watermark)
    return a.comes_first() == b.comes_first() ? a.watermark < b.watermark : a.comes_first();
  const bool same_text = a.split.data() == b.split.data() && a.split.size() == b.split.size();
  if (const int order = same_text ? 0 : std::string_view{a.split}.compare(b.split); order != 0) return order < 0;
  return a.number != b.number ? a.number < b.number : std::string_view{a.path} < std::string_view{b.path};
}

/// A label that is no split's, but `byte` alone.
inline std::string bare_label(char byte, bool of_table) {
  return std::string(of_table ? 1 : 0, place_byte::table) + byte;
}

/// Above every other.
inline Place last_place() { return {max_time, {place_byte::rise, place_byte::rise}}; }

/// One value that a stream's watermark takes.
struct Rise {
  Millis watermark = min_time;
  /// Unset if it comes from a source, where one split cannot tell when the lowest of all rises.
  Place place;
};
WEIR_RECORD(Rise, watermark, place);

/// Whether the watermark of a record's split could decide what becomes of it. Sessions that only touch are merged, so
/// that is also true of a record just past the watermark.
inline bool is_behind(Millis time, Millis watermark) {
  return watermark != min_time && time <= saturating_add(watermark, 1);
}

/// The places of a batch's records, and the news that travels with them. It may have fewer places than the batch has
/// records.
class Places {
public:
  /// In no particular order.
  std::vector<Rise> rises;
  /// No record or rise that follows this batch on its channel has a lower place.
  std::optional<Place> frontier;

  std::size_t size() const { return entries_.size(); }
  bool has_news() const { return frontier || !rises.empty(); }
  bool empty() const { return entries_.empty() && !has_news(); }

  /// Valid until the next change.
  PlaceView operator[](std::size_t index) const {
    if (index >= entries_.size()) return {};
    const Entry& entry = entries_[index];
    return {entry.watermark, text_of(entry.split), entry.number, text_of(entry.path)};
  }

  /// `index` is no lower than `size()`. `step` is added to the path.
  void put(std::size_t index, PlaceView place, std::string_view step = {});
  /// The same for `count` records that follow one another in a split.
  void put_run(std::size_t index, PlaceView first, std::size_t count);
  /// Adds to the path of each record and rise.
  void extend_paths(std::string_view step);
  void clear();

  void encode(std::string& out, std::size_t first_record) const;
  /// Throws Error if the bytes are damaged.
  void decode(std::string_view in, std::size_t records);

private:
  struct Span {
    std::uint32_t start = 0;
    std::uint32_t size = 0;
  };
  struct Entry {
    Millis watermark = min_time;
    std::uint64_t number = 0;
    Span split;
    Span path;
  };

  std::string_view text_of(Span span) const { return {bytes_.data() + span.start, span.size}; }
  Span add_text(std::string_view text, std::string_view more = {});

  std::vector<Entry> entries_;
  std::string bytes_;
  /// Neighbours mostly share their label.
  Span last_split_;
};

inline PlaceView place_of(const Batch& batch, std::size_t index) {
  return batch.places() != nullptr ? (*batch.places())[index] : PlaceView{};
}
inline bool has_news(const Batch& batch) { return batch.places() != nullptr && batch.places()->has_news(); }
/// The first record in [from, to) that has a place and is behind, or `to`.
std::size_t first_behind(const Batch& batch, std::size_t from, std::size_t to);

}  // namespace weir::detail
