#include "entry_map.hpp"

namespace weir::detail {

void EntryMap::write(const Changes& changes) {
  constexpr std::size_t node_bytes = 128;
  changes.for_each([&](const Change& change) {
    if (const auto old = entries_.find(change.key); old != entries_.end()) {
      bytes_ -= node_bytes + old->first.size() + old->second.size();
      entries_.erase(old);
    }
    if (!change.value) return;
    bytes_ += node_bytes + change.key.size() + change.value->size();
    entries_.emplace(change.key, *change.value);
  });
}

void EntryMap::get(std::span<const std::string_view> keys, std::size_t enough_bytes, Store::Found found) const {
  std::size_t bytes = 0;
  for (const std::string_view key : keys) {
    const auto entry = entries_.find(key);
    const auto value = entry != entries_.end() ? std::optional<std::string_view>{entry->second} : std::nullopt;
    found(value);
    bytes += value.value_or("").size();
    if (bytes >= enough_bytes) return;
  }
}

void EntryMap::scan(std::string_view from, std::string_view to, VisitEntry visit) const {
  for (auto at = entries_.lower_bound(from); at != entries_.end() && (to.empty() || at->first < to); ++at) {
    if (!visit(at->first, at->second)) return;
  }
}

}  // namespace weir::detail
