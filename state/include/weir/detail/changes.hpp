#pragma once

#include <vector>

#include "weir/detail/entry_address.hpp"
#include "weir/detail/function_ref.hpp"

namespace weir::detail {

/// A put, or without a value an erasure.
struct Change {
  std::string_view key;
  std::optional<std::string_view> value;
};

void put_change(std::string& out, const Change& change);
Change take_change(std::string_view& in);

/// What an actor hands to the background: its changed entries, encoded. The background sorts them.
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
  /// The memory that they take, with what sorting adds.
  std::size_t bytes() const { return bytes_; }
  std::size_t mean_bytes() const { return count_ > 0 ? bytes_ / count_ : 0; }
  std::size_t longest_key() const { return longest_key_; }

  /// Keeps the last change to each key. Nothing is added afterwards.
  void sort();
  /// In key order, once they are sorted. The views live as long as this object.
  void for_each(FunctionRef<void(const Change&)> visit) const;

private:
  /// The first bytes of an address nearly always settle its place. Copied out, they spare the sort its cache misses.
  struct Place {
    std::uint64_t high;
    std::uint64_t low;
    std::uint32_t block;
    std::uint32_t offset;
  };

  Change change_at(const Place& place) const;

  std::vector<std::string> blocks_;
  std::vector<Place> places_;
  std::vector<DroppedSpace> drops_;
  std::size_t bytes_ = 0;
  std::size_t count_ = 0;
  std::size_t longest_key_ = 0;
  std::string key_;
  std::string value_;
};

}  // namespace weir::detail
