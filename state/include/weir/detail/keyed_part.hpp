#pragma once

#include "weir/detail/changes.hpp"
#include "weir/detail/type_info.hpp"

namespace weir::detail {

class SpaceBase;
class Store;
class UpcomingKeys;

/// What the parts of one instance's state share.
struct StateBacking {
  Store& store;
  /// What is yet to be handed to the store.
  Changes changes{};
  /// Null unless the operator has said which keys it will use next.
  const UpcomingKeys* upcoming = nullptr;
  /// About how much memory this instance's state may take.
  std::size_t memory_share = SIZE_MAX;
  /// What the operator holds outside its parts.
  std::size_t unevictable_bytes = 0;
  /// How long the actor has spent reading the store.
  double read_seconds = 0;
};

/// What a part is given by the state that owns it.
struct PartContext {
  std::uint32_t id;
  Tag salt;
  StateBacking& backing;
};

/// How far an estimate of memory may lag behind changes that were made in place.
enum class Estimate : std::uint8_t { rough, close, exact };

/// A named piece of keyed state that is written back to the store and can be evicted between steps.
class KeyedPart {
public:
  virtual ~KeyedPart() = default;

  /// Adds what has changed to the changes, until those hold `most_bytes`. Returns whether that was all.
  virtual bool write_back(std::size_t most_bytes) = 0;
  /// Frees about `bytes`, the coldest first, and adds what of it has changed to the changes.
  virtual void evict(std::size_t bytes) = 0;
  /// Whether a lookup may have to read the store.
  virtual bool spilled() const = 0;
  /// Learns what a restore has put into the store, and loads up to about `bytes` of it.
  virtual void adopt_store(std::size_t bytes) = 0;
  /// What eviction could free.
  virtual std::size_t memory_bytes(Estimate estimate) = 0;
};

/// While this lives, a lookup that misses memory reads these keys from the store too, all in one go.
class UpcomingKeys {
public:
  /// Takes a key of the type that was named, and returns whether more are wanted.
  using Visit = FunctionRef<bool(const void* key, Tag tag)>;
  /// Visits the keys that will be used in `space`, from the one with the tag `missed` on if it is among them.
  using List = FunctionRef<void(SpaceBase& space, Tag missed, Visit visit)>;

  /// `key_type` stands for the keys' type, as `key_type_of` gives it. What `list` refers to outlives this object.
  UpcomingKeys(StateBacking& backing, const void* key_type, List list)
      : backing_{backing}, former_{std::exchange(backing.upcoming, this)}, key_type_{key_type}, list_{list} {}
  UpcomingKeys(const UpcomingKeys&) = delete;
  UpcomingKeys& operator=(const UpcomingKeys&) = delete;
  ~UpcomingKeys() { backing_.upcoming = former_; }

  void list(const void* key_type, SpaceBase& space, Tag missed, Visit visit) const {
    if (key_type == key_type_) list_(space, missed, visit);
  }

private:
  StateBacking& backing_;
  const UpcomingKeys* former_;
  const void* key_type_;
  List list_;
};

template <class K>
inline constexpr char key_type_marker = 0;
template <class K>
constexpr const void* key_type_of = &key_type_marker<K>;

}  // namespace weir::detail
