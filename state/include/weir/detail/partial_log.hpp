#pragma once

#include <map>
#include <memory>

#include "weir/detail/keyed_part.hpp"

namespace weir::detail {

/// State that is written without being read: for each key any number of partial values, which the reader merges.
///
/// The tags are cut into partitions. Partials are appended to their partition's buffer, which goes to the store as one
/// chunk. So the store's cost for an entry is shared by hundreds, and a partition is small enough to merge in memory.
class PartialLogBase : public KeyedPart {
public:
  static constexpr std::uint32_t partitions = 1024;
  static constexpr int partition_shift = 22;
  static constexpr std::uint32_t partition_of(std::uint64_t tag) {
    return static_cast<std::uint32_t>(tag >> partition_shift);
  }
  static constexpr std::uint64_t first_tag_of(std::uint32_t partition) {
    return std::uint64_t{partition} << partition_shift;
  }

  struct Place {
    std::int64_t space;
    std::uint32_t partition;
  };

  explicit PartialLogBase(PartContext context);
  ~PartialLogBase() override;

  bool empty() const { return spaces_.empty(); }
  /// The lowest namespace with partials that is `from` or above.
  std::optional<std::int64_t> first_space(std::int64_t from = min_time) const;
  std::size_t partials_in(Place place) const;
  /// False if the partition would outgrow the memory to merge it in, or there would be too many spaces to keep track
  /// of.
  bool has_room(Place place) const;

  /// No partial is due before this.
  Millis due() const { return due_; }
  /// The partition with that partial.
  Place first_due() const { return first_due_; }
  /// A partition that has grown so much since it was last cleared that merging it is worth the reading.
  std::optional<Place> take_overgrown();

  void clear(Place place);
  /// Says that the partials that a partition has now have just been merged.
  void note_merged(Place place);
  void drop(std::int64_t space);

  bool write_back(std::size_t most_bytes) final;
  void evict(std::size_t /*bytes*/) final { write_back(SIZE_MAX); }
  bool spilled() const final { return chunks_ > 0; }
  void adopt_store(std::size_t bytes) final;
  std::size_t memory_bytes(Estimate) final { return buffered_bytes_; }

protected:
  /// `partial` is a key group, a key and a value.
  void append(Place place, std::string_view partial, Millis due);
  /// Passes runs of whole partials, oldest first.
  void read_bytes(Place place, FunctionRef<void(std::string_view)> visit);

private:
  struct Partition;
  struct Partitions;

  Partition* find(Place place) const;
  Partition& open(Place place);
  void erase(Place place);
  void write_chunk(Place place, Partition& partition);
  void find_first_due();

  PartContext context_;
  std::map<std::int64_t, std::unique_ptr<Partitions>> spaces_;
  std::vector<Place> buffered_;
  std::vector<Place> overgrown_;
  std::size_t buffered_bytes_ = 0;
  std::size_t chunks_ = 0;
  std::int64_t last_chunk_ = 0;
  Millis due_ = max_time;
  Place first_due_{};
};

template <class K, class V>
class PartialLog final : public PartialLogBase {
public:
  using Key = K;
  using Value = V;
  using PartialLogBase::PartialLogBase;

  /// `due` is for a reader that must come back to the partial by some time.
  void add(Place place, const K& key, const V& value, Millis due = max_time) {
    const auto key_group = static_cast<std::uint16_t>(key_group_of(hash_key(key)));
    if constexpr (IsFlat<K>::value && IsFlat<V>::value) {
      char bytes[sizeof key_group + sizeof key + sizeof value];
      char* end = bytes;
      encode_flat(end, key_group);
      encode_flat(end, key);
      encode_flat(end, value);
      append(place, {bytes, end}, due);
    } else {
      encode(partial_.erase(), key_group);
      encode(partial_, key);
      encode(partial_, value);
      append(place, partial_, due);
    }
  }

  /// Calls `visit(const K&, V&)` for each partial, oldest first. It may move from the value, and must not use this log.
  template <class Visit>
  void read(Place place, Visit visit) {
    K key{};
    read_bytes(place, [&](std::string_view bytes) {
      while (!bytes.empty()) {
        take_bytes(bytes, sizeof(std::uint16_t));
        decode(bytes, key);
        V value{};
        decode(bytes, value);
        visit(std::as_const(key), value);
      }
    });
  }

private:
  std::string partial_;
};

}  // namespace weir::detail
