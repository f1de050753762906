#pragma once

#include "output_placer.hpp"
#include "sorter.hpp"

// What a checkpoint holds of an instance's part in the order. See docs/checkpoint-format.md.
namespace weir::detail {

struct SavedRecords {
  std::uint32_t edge = 0;
  std::uint32_t input = 0;
  /// The shape of a C++ type, or the text of a schema.
  std::string type;
  std::string batch;
};
WEIR_RECORD(SavedRecords, edge, input, type, batch);

/// The watermark of one edge, and the values that it is yet to take.
struct SavedRises {
  Millis watermark = min_time;
  std::vector<Rise> to_come;
};
WEIR_RECORD(SavedRises, watermark, to_come);

struct SavedOrder {
  std::uint32_t instance = 0;
  OutputPlacer::Progress progress;
  std::vector<SavedRecords> records;
  std::vector<SavedRises> edges;
  /// One for each channel.
  std::vector<Place> frontiers;
};
WEIR_RECORD(SavedOrder, instance, progress, records, edges, frontiers);

inline constexpr auto order_list_name = "repeatable order";

std::vector<SavedRecords> save_records(const Vertex& vertex, const Graph& graph, const Sorter& sorter);
/// Adds those of all former instances' records that are this one's.
void restore_records(const Vertex& vertex, const Graph& graph, const OperatorContext& context,
                     const std::vector<SavedOrder>& formers, Sorter& sorter);
/// Appends records with their tags and places, and leaves `source` as it is.
void copy_whole(Batch& out, Batch& source, std::size_t from, std::size_t to);

}  // namespace weir::detail
