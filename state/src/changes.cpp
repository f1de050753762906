#include "weir/state/changes.hpp"

#include <algorithm>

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

void Changes::add(bool with_value) {
  // Blocks, because one growing string would need twice the memory while it moves.
  constexpr std::size_t block_bytes = 60 << 10;
  if (blocks_.empty() || blocks_.back().size() > block_bytes) blocks_.emplace_back();
  put_change(blocks_.back(), {key_, with_value ? std::optional<std::string_view>{value_} : std::nullopt});
  bytes_ += key_.size() + value_.size() + 2;
  ++count_;
  key_.clear();
  value_.clear();
}

std::vector<Change> Changes::sorted() const {
  std::vector<Change> changes;
  changes.reserve(count_);
  for (std::string_view block : blocks_) {
    while (!block.empty()) changes.push_back(take_change(block));
  }
  sort_changes(changes);
  return changes;
}

void sort_changes(std::vector<Change>& changes) {
  std::ranges::stable_sort(changes, {}, &Change::key);
  const auto kept =
      std::unique(changes.rbegin(), changes.rend(), [](const Change& a, const Change& b) { return a.key == b.key; });
  changes.erase(changes.begin(), kept.base());
}

}  // namespace weir::detail
