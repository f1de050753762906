#pragma once

#include <vector>

#include "weir/detail/entry_address.hpp"
#include "weir/detail/store.hpp"

namespace weir::detail {

void put_change(std::string& out, const Change& change);
Change take_change(std::string_view& in);

/// What an actor hands to the background: its changed entries, encoded but not yet sorted.
class Changes {
public:
  struct DroppedSpace {
    std::uint32_t table;
    std::int64_t space;
  };

  template <class K, class V>
  void put(std::uint32_t table, std::int64_t space, const K& key, const V& value) {
    Address::write(key_, table, space, key);
    encode(value_, value);
    add(true);
  }

  template <class K>
  void erase(std::uint32_t table, std::int64_t space, const K& key) {
    Address::write(key_, table, space, key);
    add(false);
  }

  /// Drops take effect before any put or erasure.
  void drop(std::uint32_t table, std::int64_t space) { drops_.push_back({table, space}); }

  const std::vector<DroppedSpace>& drops() const { return drops_; }
  std::size_t bytes() const { return bytes_; }
  /// The last change to each key, in key order. The views live as long as this object.
  std::vector<Change> sorted() const;

private:
  void add(bool with_value);

  std::vector<std::string> blocks_;
  std::vector<DroppedSpace> drops_;
  std::size_t bytes_ = 0;
  std::size_t count_ = 0;
  std::string key_;
  std::string value_;
};

/// Sorts by key and keeps the last change to each.
void sort_changes(std::vector<Change>& changes);

}  // namespace weir::detail
