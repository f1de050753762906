#include "memory_store.hpp"

#include <map>

namespace weir::detail {
namespace {

class MemoryStore final : public Store {
public:
  void write(std::span<const Change> changes) override {
    for (const auto& [key, value] : changes) {
      if (value) entries_[std::string{key}] = *value;
      else entries_.erase(std::string{key});
    }
  }

  bool get(std::string_view key, std::string& value) override {
    const auto found = entries_.find(key);
    if (found != entries_.end()) value = found->second;
    return found != entries_.end();
  }

  void scan(std::string_view from, std::string_view to, Visit visit) override {
    for (auto at = entries_.lower_bound(from); at != entries_.end() && (to.empty() || at->first < to); ++at) {
      if (!visit(at->first, at->second)) return;
    }
  }

  std::uint64_t disk_bytes() override { return 0; }

private:
  std::map<std::string, std::string, std::less<>> entries_;
};

class MemoryStores final : public StoreProvider {
public:
  std::unique_ptr<Store> make_store() override { return std::make_unique<MemoryStore>(); }
};

}  // namespace

std::unique_ptr<StoreProvider> memory_stores() { return std::make_unique<MemoryStores>(); }

}  // namespace weir::detail
