#include "hot_keys.hpp"

namespace weir::detail {

void HotKeys::sample(Batch& batch, const Partitioner& partitioner) {
  constexpr std::uint32_t samples_remembered = 2048;
  constexpr std::size_t longest_key = 200;
  for (; skip_ < batch.size(); ++drawn_) {
    const Tag tag = batch.tags()[skip_];
    auto* counter = std::ranges::find(counters_, tag, &Counter::tag);
    if (counter == counters_.end()) {
      counter = std::ranges::min_element(counters_, {}, &Counter::count);
      *counter = {tag, counter->count, counter->count, {}};
    }
    if (++counter->count - counter->inherited >= 3 && !counter->key)
      counter->key = partitioner.key_text(batch, skip_).substr(0, longest_key);
    if (++samples_ == samples_remembered) {
      samples_ /= 2;
      for (auto& aged : counters_) aged = {aged.tag, aged.count / 2, aged.inherited / 2, std::move(aged.key)};
    }
    // Dense at first, so that a slow stream shows something; uneven, so that a cycle of keys does not fool it.
    const std::uint64_t spread = std::min<std::uint64_t>(drawn_ / 16 + 1, 1024);
    skip_ += 1 + (mix(drawn_) >> 32) % spread;
  }
  skip_ -= batch.size();
}

std::vector<HotKey> HotKeys::top() const {
  constexpr std::size_t shown = 5;
  std::vector<HotKey> keys;
  for (const auto& counter : counters_) {
    if (counter.key) keys.push_back({*counter.key, static_cast<double>(counter.count - counter.inherited) / samples_});
  }
  std::ranges::sort(keys, std::greater{}, &HotKey::share);
  keys.resize(std::min(keys.size(), shown));
  return keys;
}

}  // namespace weir::detail
