#pragma once

#include <algorithm>
#include <cstdint>

namespace weir::detail {

/// Tells whether pre-aggregation has lately saved more than it cost. Where keys seldom repeat it mostly says no, and
/// tries again now and then. It affects speed only.
class CombiningGain {
public:
  void on_records_combined(std::size_t records) { gain_ += static_cast<std::int64_t>(records); }
  /// Records that were looked at one by one, and partials that were sent.
  void on_single_items(std::size_t items) { gain_ -= static_cast<std::int64_t>(items) * cost_of_an_item; }

  /// Whether to combine the next `records`.
  bool pays(std::size_t records) {
    if (records_to_decline_ > 0) {
      records_to_decline_ -= static_cast<std::int64_t>(records);
      gain_ = 0;
    } else if (gain_ < -largest_loss) {
      records_to_decline_ = -gain_ * declined_per_lost;
    }
    gain_ = std::min(gain_, largest_gain);
    return records_to_decline_ <= 0;
  }

private:
  // All are counted in what combining one record saves.
  static constexpr std::int64_t cost_of_an_item = 4;
  static constexpr std::int64_t largest_gain = 1 << 20;
  static constexpr std::int64_t largest_loss = 1 << 15;
  static constexpr std::int64_t declined_per_lost = 256;

  std::int64_t gain_ = 0;
  std::int64_t records_to_decline_ = 0;
};

}  // namespace weir::detail
