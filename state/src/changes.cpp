#include "weir/detail/changes.hpp"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <tuple>

#include "weir/detail/slot_index.hpp"

namespace weir::detail {

void put_change(std::string& out, const Change& change) {
  put_length(out, change.key.size());
  out += change.key;
  put_length(out, change.value ? change.value->size() + 1 : 0);
  if (change.value) out += *change.value;
}

Change take_change(std::string_view& in) {
  Change change{take_bytes(in, take_length(in)), {}};
  if (const auto length = take_length(in); length > 0) change.value = take_bytes(in, length - 1);
  return change;
}

void Changes::drop(std::uint32_t table, std::int64_t space) { drops_.push_back({table, space}); }

void Changes::add(const Change& change) {
  // Blocks, because one growing string would need twice the memory while it moves.
  constexpr std::size_t block_bytes = 60 << 10;
  if (blocks_.empty() || blocks_.back().size() > block_bytes) blocks_.emplace_back();
  put_change(blocks_.back(), change);
  bytes_ += change.key.size() + change.value.value_or("").size() + 2;
  ++count_;
}

std::vector<Change> Changes::sorted() const {
  // The first bytes of an address nearly always settle its place. Copied out, they spare the sort its cache misses.
  struct Place {
    std::uint64_t high;
    std::uint64_t low;
    std::uint32_t block;
    std::uint32_t offset;
  };
  std::vector<Place> places;
  places.reserve(count_);
  for (std::uint32_t block = 0; block < blocks_.size(); ++block) {
    for (std::string_view rest = blocks_[block]; !rest.empty();) {
      const auto offset = static_cast<std::uint32_t>(blocks_[block].size() - rest.size());
      auto key = take_change(rest).key;
      places.push_back({take_big_endian<std::uint64_t>(key), take_big_endian<std::uint64_t>(key), block, offset});
    }
  }
  const auto change_at = [&](const Place& place) {
    auto rest = std::string_view{blocks_[place.block]}.substr(place.offset);
    return take_change(rest);
  };
  boost::sort::pdqsort(places.begin(), places.end(), [&](const Place& a, const Place& b) {
    if (a.high != b.high) return a.high < b.high;
    if (a.low != b.low) return a.low < b.low;
    return std::tuple{change_at(a).key, a.block, a.offset} < std::tuple{change_at(b).key, b.block, b.offset};
  });
  std::vector<Change> changes;
  changes.reserve(count_);
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (i + prefetch_distance < places.size())
      prefetch_line(blocks_[places[i + prefetch_distance].block].data() + places[i + prefetch_distance].offset);
    const Change change = change_at(places[i]);
    if (!changes.empty() && changes.back().key == change.key) changes.back() = change;
    else changes.push_back(change);
  }
  return changes;
}

}  // namespace weir::detail
