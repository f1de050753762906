#include "weir/detail/changes.hpp"

#include <algorithm>
#include <array>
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
  constexpr std::size_t longest_lengths = 20;
  const std::size_t size = change.key.size() + change.value.value_or("").size();
  if (blocks_.empty() ||
      blocks_.back().size() + size + longest_lengths > std::max(blocks_.back().capacity(), block_bytes))
    blocks_.emplace_back().reserve(std::max(size + longest_lengths, blocks_.size() > 1 ? block_bytes : 0));
  put_change(blocks_.back(), change);
  bytes_ += size + 2 + sizeof(Place);
  longest_key_ = std::max(longest_key_, change.key.size());
  ++count_;
}

Change Changes::change_at(const Place& place) const {
  auto rest = std::string_view{blocks_[place.block]}.substr(place.offset);
  return take_change(rest);
}

void Changes::sort() {
  places_.reserve(count_);
  for (std::uint32_t block = 0; block < blocks_.size(); ++block) {
    for (std::string_view rest = blocks_[block]; !rest.empty();) {
      const auto offset = static_cast<std::uint32_t>(blocks_[block].size() - rest.size());
      std::array<char, 2 * sizeof(std::uint64_t)> start{};
      take_change(rest).key.copy(start.data(), start.size());
      std::string_view words{start.data(), start.size()};
      places_.push_back({take_big_endian<std::uint64_t>(words), take_big_endian<std::uint64_t>(words), block, offset});
    }
  }
  // Of the changes to one key the last comes first, since that is the one that std::unique keeps.
  boost::sort::pdqsort_branchless(places_.begin(), places_.end(), [&](const Place& a, const Place& b) {
    if (a.high != b.high) return a.high < b.high;
    if (a.low != b.low) return a.low < b.low;
    return std::tuple{change_at(a).key, b.block, b.offset} < std::tuple{change_at(b).key, a.block, a.offset};
  });
  const auto same_key = [&](const Place& a, const Place& b) {
    return a.high == b.high && a.low == b.low && change_at(a).key == change_at(b).key;
  };
  places_.erase(std::unique(places_.begin(), places_.end(), same_key), places_.end());
}

void Changes::for_each(FunctionRef<void(const Change&)> visit) const {
  for (std::size_t i = 0; i < places_.size(); ++i) {
    if (i + prefetch_distance < places_.size())
      prefetch_line(blocks_[places_[i + prefetch_distance].block].data() + places_[i + prefetch_distance].offset);
    visit(change_at(places_[i]));
  }
}

}  // namespace weir::detail
