#pragma once

#include "watermark_generator.hpp"

namespace weir::detail {

struct OperatorSnapshot;

/// What a checkpoint holds of one split.
struct SavedSplit {
  std::string name;
  std::string position;
  bool ended = false;
  std::uint64_t records = 0;
  WatermarkGenerator::State time;
};
WEIR_RECORD(SavedSplit, name, position, ended, records, time);

inline constexpr auto split_list_name = "splits";

/// Those of all a source's instances.
std::vector<SavedSplit> saved_splits(const OperatorSnapshot& snapshot);

}  // namespace weir::detail
