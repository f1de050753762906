#include <algorithm>

#include "read_ahead.hpp"
#include "store_reader.hpp"
#include "weir/detail/table_base.hpp"

namespace weir::detail {
namespace {

/// With no more entries than this, seeking a space in the store costs more than its entries do.
constexpr std::size_t small_space = 256;

}  // namespace

TableBase::TableBase(PartContext context, SlotLayout layout, const void* key_type)
    : context_{context}, layout_{layout}, key_type_{key_type} {
  layout_.salt = context.salt;
}

TableBase::~TableBase() = default;

std::optional<std::int64_t> TableBase::first_space(std::int64_t from) const {
  const auto found = spaces_.lower_bound(from);
  return found == spaces_.end() ? std::nullopt : std::optional{found->first};
}

std::optional<std::int64_t> TableBase::last_space(std::int64_t to) const {
  const auto above = spaces_.lower_bound(to);
  return above == spaces_.begin() ? std::nullopt : std::optional{std::prev(above)->first};
}

SpaceBase& TableBase::open(std::int64_t space) {
  auto& entry = spaces_[space];
  if (!entry) entry = make_space(space);
  return *entry;
}

void TableBase::drop(std::int64_t space) {
  const auto found = spaces_.find(space);
  if (found == spaces_.end()) return;
  SpaceBase& dropped = *found->second;
  if (dropped.stored_ && !dropped.spilled() && dropped.resident() <= small_space) dropped.erase_each_stored();
  else if (dropped.stored_) context_.backing.changes.drop(id(), space);
  dropped.set_only_stored(0);
  if (dropped.resident() > 0) uncount_heap((held_bytes() - layout_.bytes) / layout_.entries * dropped.resident());
  spaces_.erase(found);
}

void TableBase::note_changed_space(std::int64_t name) {
  // Without checkpoints nothing else empties the list.
  if (changed_spaces_.size() > 2 * spaces_.size()) {
    changed_spaces_.clear();
    for (const auto& [other, space] : spaces_) changed_spaces_.push_back(other);
  }
  changed_spaces_.push_back(name);
}

bool TableBase::write_back(std::size_t most_bytes) {
  read_ahead_.reset();
  for (; !changed_spaces_.empty(); changed_spaces_.pop_back()) {
    const auto found = spaces_.find(changed_spaces_.back());
    if (found != spaces_.end() && !found->second->write_back(most_bytes)) return false;
  }
  return true;
}

/// How many entries the hand passes in one move. Evicting copies them, so of large ones a whole shard is too many.
std::size_t TableBase::entries_per_move() const {
  constexpr std::size_t bytes_per_move = 2 << 20;
  return layout_.entries * bytes_per_move / held_bytes() + 1;
}

/// The clock algorithm. The hand goes by tag, so what one call evicts lies together in the store.
void TableBase::evict(std::size_t bytes) {
  read_ahead_.reset();
  layout_.dense = true;
  const std::size_t goal = held_bytes() - std::min(bytes, held_bytes());
  // By the third time that it passes the start, it has been round twice: once for the second chances.
  constexpr int rounds_that_spare = 3;
  for (int rounds = 0; layout_.bytes > 0 && held_bytes() > goal;) {
    auto at = hand_tag_ == SlotIndex::end_of_tags ? spaces_.upper_bound(hand_space_) : spaces_.lower_bound(hand_space_);
    if (at == spaces_.end()) at = spaces_.begin();
    if (at->first != hand_space_ || hand_tag_ == SlotIndex::end_of_tags) hand_tag_ = 0;
    hand_space_ = at->first;
    if (at == spaces_.begin() && hand_tag_ == 0) ++rounds;
    SpaceBase& space = *at->second;
    const auto leaves = [&](void* slot) { return space.evict_slot(slot, rounds < rounds_that_spare); };
    hand_tag_ = space.index_.thin_out(static_cast<Tag>(hand_tag_), entries_per_move(), leaves);
  }
}

/// Reads the spilled spaces from `first` on in one go, as far as they fit into a small step.
void TableBase::load_small_spaces(std::int64_t first) {
  std::size_t loaded = 0;
  std::size_t bytes = 0;
  auto space = spaces_.find(first);
  // Those that the scan has passed are whole in memory. The one that it is in may have become so by the count.
  std::int64_t last_loaded = first;
  const auto pass_until = [&](std::int64_t name) {
    for (; space != spaces_.end() && space->first < name; ++space) {
      if (!space->second->spilled() && space->first != last_loaded) return;
      space->second->set_only_stored(0);
    }
  };
  bool stopped = false;
  const auto load_entry = [&](std::string_view key, std::string_view value) {
    const auto address = Address::parse(key);
    pass_until(address.space);
    // A space that is not spilled may have been dropped and made again, and the store may not know yet.
    const bool wanted = space != spaces_.end() && space->first == address.space && space->second->spilled();
    stopped = !wanted || loaded == small_space || bytes >= most_bytes_read_at_once;
    if (stopped) return false;
    space->second->load(address, value);
    last_loaded = address.space;
    ++loaded;
    bytes += key.size() + value.size();
    return true;
  };
  StoreReader { context_.backing } -> scan(Address::bound(id(), first), Address::end_of(id()), load_entry);
  if (!stopped) pass_until(max_time);
}

void TableBase::adopt_store(std::size_t bytes) {
  Store& store = context_.backing.store;
  const std::string end = Address::end_of(id());
  // Which keys will be wanted is not known, so there is no point in loading some of too many.
  bool fits = store.disk_bytes(Address::bound(id(), min_time), end) < bytes;
  for (std::optional<std::int64_t> next = min_time; next;) {
    const std::int64_t from = *std::exchange(next, std::nullopt);
    store.scan(Address::bound(id(), from), end, [&](std::string_view key, std::string_view value) {
      const auto address = Address::parse(key);
      SpaceBase& space = open(address.space);
      space.stored_ = true;
      fits = fits && held_bytes() < bytes;
      if (fits) space.load(address, value);
      else space.set_only_stored(SpaceBase::uncounted);
      if (!fits && address.space < max_time) next = address.space + 1;
      return fits;
    });
  }
}

std::size_t TableBase::held_bytes() const {
  const auto guessed = static_cast<std::int64_t>(touches_ * heap_per_touch_);
  return layout_.bytes +
         (layout_.entries > 0 ? static_cast<std::size_t>(std::max<std::int64_t>(heap_bytes_ + guessed, 0)) : 0);
}

void TableBase::measure_heap() {
  std::size_t bytes = 0;
  for (const auto& entry : spaces_)
    entry.second->index_.for_each(slot_flag::all, [&](void* slot) { bytes += entry.second->slot_heap_bytes(slot); });
  const auto measured = static_cast<std::int64_t>(bytes);
  heap_per_touch_ = static_cast<std::size_t>(std::max<std::int64_t>(measured - heap_bytes_, 0)) / touches_;
  heap_bytes_ = measured;
  touches_ = 0;
  cost_of_measuring_ = spaces_.size() + layout_.entries + bytes / 1024;
}

std::size_t TableBase::memory_bytes(Estimate estimate) {
  // Values change in place, so their heap is measured anew once enough changes have paid for the walk.
  const std::size_t enough =
      estimate == Estimate::exact ? 0 : cost_of_measuring_ * (estimate == Estimate::rough ? 8 : 1);
  if (touches_ > enough) measure_heap();
  return held_bytes();
}

}  // namespace weir::detail
