#include "weir/metrics.hpp"

#include <cmath>

namespace weir {

void Histogram::merge(const Histogram& other) {
  buckets.resize(std::max(buckets.size(), other.buckets.size()));
  for (std::size_t i = 0; i < other.buckets.size(); ++i) buckets[i] += other.buckets[i];
  count += other.count;
  sum += other.sum;
  max = std::max(max, other.max);
}

std::int64_t Histogram::upper_bound(std::size_t bucket) {
  const std::size_t shift = std::max<std::size_t>(bucket / 8, 1) - 1;
  return static_cast<std::int64_t>(((bucket - shift * 8 + 1) << shift) - 1);
}

std::int64_t Histogram::quantile(double share) const {
  const auto wanted = static_cast<std::uint64_t>(std::ceil(share * static_cast<double>(count)));
  std::uint64_t seen = 0;
  for (std::size_t i = 0; i < buckets.size(); ++i) {
    seen += buckets[i];
    if (seen >= wanted) return std::min(upper_bound(i), max);
  }
  return max;
}

void RecordCounts::merge(const RecordCounts& other) {
  boost::mp11::mp_for_each<detail::Members<RecordCounts>>(
      [&](auto member) { this->*member.pointer += other.*member.pointer; });
}

}  // namespace weir
