#include "saved_split.hpp"

#include "state/src/snapshot.hpp"

namespace weir::detail {

std::vector<SavedSplit> saved_splits(const OperatorSnapshot& snapshot) {
  // Taken in turn from each instance, so that dealing them out again leaves each where it was.
  std::vector<std::pair<std::size_t, SavedSplit>> found;
  for (const auto& instance : snapshot.instances) {
    for (const auto& list : instance.lists) {
      for (std::size_t i = 0; list.name == split_list_name && i < list.items.size(); ++i)
        found.emplace_back(i, from_bytes<SavedSplit>(list.items[i]));
    }
  }
  std::ranges::stable_sort(found, {}, [](const auto& entry) { return entry.first; });
  std::vector<SavedSplit> splits;
  splits.reserve(found.size());
  for (auto& [turn, split] : found) splits.push_back(std::move(split));
  return splits;
}

}  // namespace weir::detail
