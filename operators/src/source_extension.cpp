#include "source_extension.hpp"

#include <set>

namespace weir::detail {

SourceTraits AnySource::traits() const { return {}; }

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
