#include "source_extension.hpp"

#include <set>

namespace weir::detail {

SourceTraits AnySource::traits() const { return {}; }

void count_nulled_values(InstanceContext& context, std::size_t count, const std::string& place_and_cause) {
  std::uint64_t& lost = context.counter("values_lost");
  if (lost == 0)
    warn_once(place_and_cause + ". As in Flink, such values become NULL. They are counted as values_lost.");
  lost += count;
}

bool follows_its_splits(AnySource& source) {
  const SourceExtension* extension = source.runtime_extension();
  return extension != nullptr && extension->follows();
}

void add_listed_splits(AnySource& source, std::vector<SavedSplit>& splits, std::uint32_t parallelism) {
  std::vector<std::string> names;
  names.reserve(splits.size());
  for (const auto& split : splits) names.push_back(split.name);
  std::set<std::string> known{names.begin(), names.end()};
  for (auto& name : source.splits({parallelism, names})) {
    if (known.insert(name).second) splits.push_back({.name = std::move(name)});
  }
}

}  // namespace weir::detail
