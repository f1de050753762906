#pragma once

#include <vector>

#include "weir/detail/entry_address.hpp"

namespace weir::detail {

/// A put, or without a value an erasure.
struct Change {
  std::string_view key;
  std::optional<std::string_view> value;
};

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
    key_.clear();
    value_.clear();
    Address::write(key_, table, space, key);
    encode(value_, value);
    add({key_, value_});
  }

  template <class K>
  void erase(std::uint32_t table, std::int64_t space, const K& key) {
    key_.clear();
    Address::write(key_, table, space, key);
    add({key_, std::nullopt});
  }

  /// For a change that is encoded already.
  void add(const Change& change);

  /// Drops take effect before any put or erasure.
  void drop(std::uint32_t table, std::int64_t space);

  const std::vector<DroppedSpace>& drops() const { return drops_; }
  std::size_t bytes() const { return bytes_; }
  /// The last change to each key, in key order. The views live as long as this object.
  std::vector<Change> sorted() const;

private:
  std::vector<std::string> blocks_;
  std::vector<DroppedSpace> drops_;
  std::size_t bytes_ = 0;
  std::size_t count_ = 0;
  std::string key_;
  std::string value_;
};

}  // namespace weir::detail
