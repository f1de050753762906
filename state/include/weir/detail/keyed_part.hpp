#pragma once

#include "weir/detail/changes.hpp"
#include "weir/detail/type_info.hpp"

namespace weir::detail {

class Store;

/// What a table or timer queue is given by the state that owns it.
struct PartContext {
  std::uint32_t id;
  Tag salt;
  Store& store;
  Changes& changes;
};

/// A named piece of keyed state that is written back to the store and can be evicted between steps.
class KeyedPart {
public:
  virtual ~KeyedPart() = default;

  /// Adds what changed since the last call to the context's changes.
  virtual void write_back() = 0;
  /// Frees memory. Comes straight after `write_back`.
  virtual void evict() = 0;
  /// Whether a lookup may have to read the store.
  virtual bool spilled() const = 0;
  /// Learns of an entry in the store after a restore, in key order, and loads it if it `fits`.
  virtual void adopt(const Address& address, std::string_view value, bool fits) = 0;
  /// An estimate, made more often while memory is `tight`.
  virtual std::size_t memory_bytes(bool tight) = 0;
};

}  // namespace weir::detail
