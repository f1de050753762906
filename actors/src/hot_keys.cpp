#include "hot_keys.hpp"

namespace weir::detail {

void HotKeys::sample(Batch& batch, const Partitioner& partitioner) {
  while (skip_ < batch.size()) draw(batch, skip_, partitioner);
  skip_ -= batch.size();
}

void HotKeys::sample(Batch& partials, const Combining& combining) {
  std::size_t records = 0;
  for (std::size_t i = 0; i < partials.size(); ++i) {
    records += combining.records_in(partials, i, i + 1);
    while (skip_ < records) draw(partials, i, combining.partitioner);
  }
  skip_ -= records;
}

void HotKeys::draw(Batch& batch, std::size_t index, const Partitioner& partitioner) {
  constexpr std::uint32_t samples_remembered = 2048;
  constexpr std::size_t longest_key = 200;
  const Tag tag = batch.tags()[index];
  auto* counter = std::ranges::find(counters_, tag, &Counter::tag);
  if (counter == counters_.end()) {
    counter = std::ranges::min_element(counters_, {}, &Counter::count);
    *counter = {tag, counter->count, counter->count, {}};
  }
  ++counter->count;
  if (counter->count - counter->inherited >= 3 && !counter->key)
    counter->key = partitioner.key_text(batch, index).substr(0, longest_key);
  ++samples_;
  if (samples_ == samples_remembered) {
    samples_ /= 2;
    for (auto& aged : counters_) aged = {aged.tag, aged.count / 2, aged.inherited / 2, std::move(aged.key)};
  }
  // Dense at first, so that a slow stream shows something; uneven, so that a cycle of keys does not fool it.
  const std::uint64_t spread = std::min<std::uint64_t>(drawn_ / 16 + 1, 4096);
  skip_ += 1 + (mix(drawn_) >> 32) % spread;
  ++drawn_;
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
