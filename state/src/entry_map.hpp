#pragma once

#include <map>

#include "store.hpp"

namespace weir::detail {

/// The reads and writes of a Store, on a map in memory.
class EntryMap {
public:
  void write(const Changes& changes);
  void get(std::span<const std::string_view> keys, std::size_t enough_bytes, Store::Found found) const;
  void scan(std::string_view from, std::string_view to, VisitEntry visit) const;
  /// About how much memory it takes.
  std::size_t bytes() const { return bytes_; }

private:
  std::map<std::string, std::string, std::less<>> entries_;
  std::size_t bytes_ = 0;
};

}  // namespace weir::detail
