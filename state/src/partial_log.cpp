#include "weir/detail/partial_log.hpp"

#include <algorithm>
#include <array>

#include "chunk.hpp"
#include "core/src/invariant.hpp"
#include "store_reader.hpp"

namespace weir::detail {
namespace {

/// Reading a chunk costs about as much as reading so many more bytes.
constexpr std::size_t weight_of_a_chunk = 1 << 10;
constexpr std::size_t least_weight_to_merge = 256 << 10;
/// Merging a partition whose keys are all different gains nothing, so it waits for this much growth.
constexpr std::size_t growth_between_merges = 4;
constexpr std::size_t bytes_to_track_a_space = 128 << 10;

std::string_view partials_of(std::string_view chunk) {
  ChunkHead head;
  decode(chunk, head);
  return chunk;
}

}  // namespace

struct PartialLogBase::Partition {
  std::size_t weight() const { return bytes + chunks.size() * weight_of_a_chunk; }

  std::vector<std::int64_t> chunks;
  std::string buffer;
  /// Of the buffer.
  ChunkHead head;
  std::size_t partials = 0;
  std::size_t bytes = 0;
  std::size_t weight_to_merge_at = least_weight_to_merge;
  Millis due = max_time;
};

struct PartialLogBase::Partitions {
  std::array<std::unique_ptr<Partition>, partitions> each;
  std::size_t count = 0;
};

PartialLogBase::PartialLogBase(PartContext context) : context_{context} {}
PartialLogBase::~PartialLogBase() = default;

std::optional<std::int64_t> PartialLogBase::first_space(std::int64_t from) const {
  const auto found = spaces_.lower_bound(from);
  return found == spaces_.end() ? std::nullopt : std::optional{found->first};
}

PartialLogBase::Partition* PartialLogBase::find(Place place) const {
  const auto found = spaces_.find(place.space);
  return found == spaces_.end() ? nullptr : found->second->each[place.partition].get();
}

PartialLogBase::Partition& PartialLogBase::open(Place place) {
  auto& space = spaces_[place.space];
  if (!space) space = std::make_unique<Partitions>();
  auto& partition = space->each[place.partition];
  if (!partition) {
    partition = std::make_unique<Partition>();
    ++space->count;
  }
  return *partition;
}

std::size_t PartialLogBase::partials_in(Place place) const {
  const Partition* partition = find(place);
  return partition != nullptr ? partition->partials : 0;
}

bool PartialLogBase::has_room(Place place) const {
  const std::size_t share = context_.backing.memory_share;
  const auto space = spaces_.find(place.space);
  if (space == spaces_.end()) return spaces_.size() < std::max<std::size_t>(share / 4 / bytes_to_track_a_space, 16);
  const auto& partition = space->second->each[place.partition];
  return !partition || partition->bytes < std::max(share / 8, growth_between_merges * least_weight_to_merge);
}

void PartialLogBase::append(Place place, std::string_view partial, Millis due) {
  Partition& partition = open(place);
  if (partition.buffer.empty()) buffered_.push_back(place);
  const std::size_t capacity = partition.buffer.empty() ? 0 : partition.buffer.capacity();
  // Room for the head, which has one size, so that the buffer becomes the chunk without a copy.
  if (partition.buffer.empty()) encode(partition.buffer, partition.head);
  partition.buffer += partial;
  buffered_bytes_ += partition.buffer.capacity() - capacity;
  ++partition.head.partials;
  partition.head.due = std::min(partition.head.due, due);
  ++partition.partials;
  partition.bytes += partial.size();
  partition.due = std::min(partition.due, due);
  if (due < due_) {
    due_ = due;
    first_due_ = place;
  }
  if (partition.weight() < partition.weight_to_merge_at) return;
  partition.weight_to_merge_at = SIZE_MAX;
  overgrown_.push_back(place);
}

void PartialLogBase::read_bytes(Place place, FunctionRef<void(std::string_view)> visit) {
  const Partition* partition = find(place);
  if (partition == nullptr) return;
  if (!partition->chunks.empty()) {
    std::vector<std::string> addresses;
    addresses.reserve(partition->chunks.size());
    for (const std::int64_t chunk : partition->chunks) addresses.push_back(chunk_address(context_.id, chunk));
    const std::vector<std::string_view> keys{addresses.begin(), addresses.end()};
    StoreReader {
      context_.backing
    } -> get(keys, SIZE_MAX, [&](std::optional<std::string_view> chunk) {
      invariant(chunk.has_value(), "a log is read only when the store has its chunks");
      visit(partials_of(*chunk));
    });
  }
  if (!partition->buffer.empty()) visit(partials_of(partition->buffer));
}

std::optional<PartialLogBase::Place> PartialLogBase::take_overgrown() {
  while (!overgrown_.empty()) {
    const Place place = overgrown_.back();
    overgrown_.pop_back();
    const Partition* partition = find(place);
    if (partition != nullptr && partition->weight_to_merge_at == SIZE_MAX) return place;
  }
  return std::nullopt;
}

void PartialLogBase::note_merged(Place place) {
  if (Partition* partition = find(place))
    partition->weight_to_merge_at = std::max(least_weight_to_merge, growth_between_merges * partition->weight());
}

void PartialLogBase::erase(Place place) {
  const Partition* partition = find(place);
  if (partition == nullptr) return;
  for (const std::int64_t chunk : partition->chunks)
    context_.backing.changes.add({chunk_address(context_.id, chunk), std::nullopt});
  chunks_ -= partition->chunks.size();
  if (!partition->buffer.empty()) buffered_bytes_ -= partition->buffer.capacity();
  Partitions& space = *spaces_[place.space];
  space.each[place.partition].reset();
  if (--space.count == 0) spaces_.erase(place.space);
}

void PartialLogBase::clear(Place place) {
  erase(place);
  if (due_ != max_time) find_first_due();
}

void PartialLogBase::drop(std::int64_t space) {
  for (std::uint32_t partition = 0; partition < partitions && spaces_.contains(space); ++partition)
    clear({space, partition});
}

void PartialLogBase::find_first_due() {
  due_ = max_time;
  for (const auto& [name, space] : spaces_) {
    for (std::uint32_t number = 0; number < partitions; ++number) {
      const auto& partition = space->each[number];
      if (!partition || partition->due >= due_) continue;
      due_ = partition->due;
      first_due_ = {name, number};
    }
  }
}

void PartialLogBase::write_chunk(Place place, Partition& partition) {
  ChunkHead head = std::exchange(partition.head, {});
  head.space = place.space;
  head.partition = place.partition;
  partition.chunks.push_back(++last_chunk_);
  ++chunks_;
  buffered_bytes_ -= partition.buffer.capacity();
  std::ranges::copy(to_bytes(head), partition.buffer.begin());
  context_.backing.changes.add({chunk_address(context_.id, last_chunk_), partition.buffer});
  std::string{}.swap(partition.buffer);
}

/// The buffers are freed as they are written, so it need not stop.
bool PartialLogBase::write_back(std::size_t /*most_bytes*/) {
  for (const Place place : buffered_) {
    Partition* partition = find(place);
    if (partition != nullptr && !partition->buffer.empty()) write_chunk(place, *partition);
  }
  buffered_.clear();
  return true;
}

void PartialLogBase::adopt_store(std::size_t /*bytes*/) {
  const auto adopt_chunk = [&](std::string_view address, std::string_view chunk) {
    ChunkHead head;
    decode(chunk, head);
    if (head.partition >= partitions) throw_damaged_bytes();
    const Place place{head.space, head.partition};
    Partition& partition = open(place);
    last_chunk_ = Address::parse(address).space;
    partition.chunks.push_back(last_chunk_);
    ++chunks_;
    partition.partials += head.partials;
    partition.bytes += chunk.size();
    partition.due = std::min(partition.due, head.due);
    // Else each restart would rewrite all that is large.
    partition.weight_to_merge_at = std::max(least_weight_to_merge, 2 * partition.weight());
    return true;
  };
  context_.backing.store.scan(Address::bound(context_.id, min_time), Address::end_of(context_.id), adopt_chunk);
  find_first_due();
}

}  // namespace weir::detail
