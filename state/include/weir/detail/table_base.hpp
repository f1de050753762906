#pragma once

#include <functional>
#include <map>
#include <memory>

#include "weir/detail/keyed_part.hpp"
#include "weir/detail/slot_index.hpp"

// What a table does whatever its types are. table.hpp has the lookups.
namespace weir::detail {

class ReadAhead;
class TableBase;

/// What becomes of an entry that is up for eviction.
enum class Eviction : std::uint8_t {
  stored,
  taken,   ///< The operator keeps it in some other way, so it is erased.
  spared,  ///< It will be needed soon, and is stored only if nothing else can go.
};

/// How far a scan has come. It stays valid across evictions and checkpoints.
struct ScanCursor {
  std::uint64_t tag = 0;
  bool done() const { return tag == SlotIndex::end_of_tags; }
};
WEIR_RECORD(ScanCursor, tag);

/// One namespace of a table. The object lives until it is dropped; its entries can leave memory between steps.
class SpaceBase {
public:
  SpaceBase(TableBase& table, std::int64_t name);
  virtual ~SpaceBase();

  std::int64_t name() const { return name_; }
  void prefetch(Tag tag) { index_.prefetch(tag); }
  /// Spares an empty space the growing, if about so many entries will follow.
  void reserve(std::size_t entries) {
    if (entries > 0) index_.reserve(entries);
  }
  /// The entries in memory.
  std::size_t resident() const { return index_.size(); }

  /// Makes sure that the entries with tags from `from` on are in memory, up to the tag that it returns. That is at most
  /// `to`, and about `limit` entries on.
  std::uint64_t load_range(std::uint64_t from, std::uint64_t to, std::size_t limit);

protected:
  friend class TableBase;

  bool spilled() const { return only_stored_ > 0; }
  /// The slots of a range that `load_range` gave, valid until this table is scanned or this space is changed.
  const std::vector<void*>& slots_in(std::uint64_t from, std::uint64_t to);
  /// The stored value of a key that is not in memory. The bytes are valid until the next call on this table.
  std::optional<std::string_view> read_store(const void* key, Tag tag);
  /// Counts an entry that was only in the store, and is now in memory or erased.
  void left_the_store_only();
  /// The caller has emptied its value.
  void erase_slot(void* slot);
  void revive_slot(void* slot);
  /// Erases a key that is known to be in the store only.
  void erase_stored(const void* key);

  void mark_dirty(Tag& tag) {
    if ((tag & slot_flag::dirty) != 0) [[likely]]
      return;
    tag |= slot_flag::dirty;
    if (!changed_widely_) note_change(tag);
  }

  // A `key` is of the type that the table was made with.
  virtual void write_address(std::string& out, const void* key) const = 0;
  virtual bool in_memory(const void* key, Tag tag) const = 0;
  /// Does nothing if the key is in memory.
  virtual void load(const Address& address, std::string_view value) = 0;
  virtual void write_slot(void* slot, Changes& changes) = 0;
  virtual std::size_t slot_heap_bytes(void* slot) const = 0;

  SlotIndex index_;
  TableBase& table_;
  std::int64_t name_;
  std::size_t erased_ = 0;

private:
  /// For a restore that does not load a space, and so does not count it.
  static constexpr std::size_t uncounted = SIZE_MAX / 2;

  void set_only_stored(std::size_t entries);
  void note_change(Tag tag);
  bool write_back(std::size_t most_bytes);
  void erase_each_stored();
  bool evict_slot(void* slot, bool may_spare);

  /// How many of its entries are not in memory.
  std::size_t only_stored_ = 0;
  bool stored_ = false;
  /// The tags of the dirty slots, so that a barrier need not look at the others. A slot that has gone may be listed.
  std::vector<Tag> changed_;
  /// So many have changed that they are not listed, and walking all slots is as quick.
  bool changed_widely_ = false;
};

class TableBase : public KeyedPart {
public:
  /// `key_type` says which UpcomingKeys are for this table.
  TableBase(PartContext context, SlotLayout layout, const void* key_type);
  ~TableBase() override;

  std::uint32_t id() const { return context_.id; }
  StateBacking& backing() const { return context_.backing; }
  /// The lowest namespace that is `from` or above, or the highest that is below `to`.
  std::optional<std::int64_t> first_space(std::int64_t from = min_time) const;
  std::optional<std::int64_t> last_space(std::int64_t to) const;
  /// The namespace, which is made if it is not there.
  SpaceBase& open(std::int64_t space);
  void drop(std::int64_t space);
  std::size_t resident() const { return layout_.entries; }
  /// Changes whenever slots may have moved because of an addition.
  std::size_t generation() const { return layout_.generation; }
  /// Counts a change that may have altered what an entry owns on the heap.
  void touch(std::size_t times = 1) { touches_ += times; }
  /// For what is known to come onto the heap or leave it, however large it is.
  void count_heap(std::size_t bytes) { heap_bytes_ += static_cast<std::int64_t>(bytes); }
  void uncount_heap(std::size_t bytes) { heap_bytes_ -= static_cast<std::int64_t>(bytes); }

  bool write_back(std::size_t most_bytes) override;
  void evict(std::size_t bytes) override;
  bool spilled() const override { return spilled_spaces_ > 0; }
  void adopt_store(std::size_t bytes) override;
  std::size_t memory_bytes(Estimate estimate) override;

protected:
  friend class SpaceBase;

  virtual std::unique_ptr<SpaceBase> make_space(std::int64_t name) = 0;
  /// For a table whose slots need its own members to be destroyed.
  void destroy_spaces() { spaces_.clear(); }

  /// Unless it is set, all that is evicted is stored.
  std::function<Eviction(std::int64_t space, void* slot)> decide_eviction_;

private:
  void note_changed_space(std::int64_t name);
  void load_small_spaces(std::int64_t first);
  std::size_t held_bytes() const;
  std::size_t entries_per_move() const;
  void measure_heap();

  PartContext context_;
  SlotLayout layout_;
  const void* key_type_;
  std::map<std::int64_t, std::unique_ptr<SpaceBase>> spaces_;
  /// Those with dirty slots. One that has been dropped may be listed.
  std::vector<std::int64_t> changed_spaces_;
  std::size_t spilled_spaces_ = 0;
  std::vector<void*> scanned_;
  std::unique_ptr<ReadAhead> read_ahead_;
  /// Where eviction goes on: it circles through all spaces and tags.
  std::int64_t hand_space_ = min_time;
  std::uint64_t hand_tag_ = 0;

  /// As last measured, with what was counted since. The touches since then stand for the rest.
  std::int64_t heap_bytes_ = 0;
  std::size_t touches_ = 0;
  std::size_t heap_per_touch_ = 0;
  std::size_t cost_of_measuring_ = 0;
};

}  // namespace weir::detail
