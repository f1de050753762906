#include "column_partitioner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "core/src/column_batch.hpp"
#include "core/src/column_hash.hpp"
#include "core/src/invariant.hpp"
#include "formats/src/column_text.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

/// Rows are hashed and dealt out in runs of this many, so that all that is needed for one fits on the stack.
constexpr std::size_t longest_run = 1024;

/// Appends rows of `source` to one lane, sending its batch on whenever it is full. `hashes` starts at `first_row`.
void deal_to_lane(const ColumnBatch& source, std::span<const std::uint32_t> rows, std::size_t first_row,
                  std::span<const std::uint64_t> hashes, Millis watermark, Lanes& target, std::size_t index) {
  Lane& lane = target.lanes[index];
  while (!rows.empty()) {
    if (lane.batch->size() >= lane.room) target.make_room(index);
    lane.mark(watermark);
    ColumnBatch& out = as_columns(*lane.batch);
    const std::size_t start = out.size();
    const auto fitting = rows.first(std::min(rows.size(), lane.room - start));
    out.append_rows(source, fitting);
    std::ranges::transform(fitting, out.tags() + start,
                           [&](std::uint32_t row) { return tag_of(hashes[row - first_row]); });
    for (std::size_t i = 0; source.places() != nullptr && i < fitting.size(); ++i)
      out.copy_places(start + i, source, fitting[i], fitting[i] + 1);
    rows = rows.subspan(fitting.size());
  }
}

/// Sorts a run's rows by lane, keeping their order within each, so that a lane gets its rows a column at a time.
void deal_run(const ColumnBatch& source, std::size_t first_row, std::span<const std::uint64_t> hashes, Millis watermark,
              Lanes& target) {
  const auto lanes = static_cast<std::uint32_t>(target.lanes.size());
  const auto lane_of = [lanes](std::uint64_t hash) { return instance_of(key_group_of(hash), lanes); };

  // Each lane's count, then where its next row goes, and in the end where its rows end.
  std::array<std::uint32_t, key_groups> places;
  std::fill_n(places.begin(), lanes, 0);
  for (const std::uint64_t hash : hashes) ++places[lane_of(hash)];
  std::exclusive_scan(places.begin(), places.begin() + lanes, places.begin(), std::uint32_t{0});
  std::array<std::uint32_t, longest_run> rows;
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    std::uint32_t& place = places[lane_of(hashes[i])];
    rows[place] = static_cast<std::uint32_t>(first_row + i);
    ++place;
  }

  std::size_t start = 0;
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    deal_to_lane(source, {rows.data() + start, rows.data() + places[lane]}, first_row, hashes, watermark, target, lane);
    start = places[lane];
  }
}

/// Calls `use(first_row, hashes)` for each run of the rows [from, to).
void for_each_hashed_run(const ColumnBatch& batch, std::span<const std::size_t> key, std::size_t from, std::size_t to,
                         auto use) {
  std::array<std::uint64_t, longest_run> room;
  for (std::size_t first_row = from; first_row < to; first_row += longest_run) {
    const std::span hashes{room.data(), std::min(longest_run, to - first_row)};
    hash_keys(batch.columns(), key, first_row, hashes);
    use(first_row, hashes);
  }
}

/// As for the like C++ key: one column bare, and several as a JSON list.
std::string text_of_key(const ColumnBatch& batch, std::span<const std::size_t> key, std::size_t row) {
  std::string text;
  if (key.size() == 1) {
    write_text(text, batch.column(key[0]), row);
    return text;
  }
  for (const std::size_t index : key) {
    if (!text.empty()) text += ',';
    write_json(text, batch.column(index), row);
  }
  return '[' + text + ']';
}

}  // namespace

Partitioner partition_by_columns(const Schema& schema, std::vector<std::size_t> key) {
  for (const std::size_t index : key) {
    if (index >= schema.fields().size())
      throw UsageError{fmt::format("the key names column {}, counted from 0, of {}.", index, printable(schema.text()))};
  }
  Partitioner partitioner;
  partitioner.scatter = [key](Batch& batch, std::size_t from, std::size_t to, Millis watermark, Lanes& target,
                              bool /*move*/) {
    invariant(target.lanes.size() <= key_groups, "a keyed edge has no more lanes than there are key groups");
    for_each_hashed_run(as_columns(batch), key, from, to, [&](std::size_t first_row, std::span<std::uint64_t> hashes) {
      deal_run(as_columns(batch), first_row, hashes, watermark, target);
    });
  };
  partitioner.tag = [key](Batch& batch) {
    for_each_hashed_run(as_columns(batch), key, 0, batch.size(),
                        [&](std::size_t first_row, std::span<std::uint64_t> hashes) {
                          std::ranges::transform(hashes, batch.tags() + first_row, tag_of);
                        });
  };
  partitioner.key_text = [key](Batch& batch, std::size_t row) { return text_of_key(as_columns(batch), key, row); };
  return partitioner;
}

}  // namespace weir::detail
