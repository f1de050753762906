#pragma once

#include <boost/container/small_vector.hpp>
#include <memory>

namespace weir::detail {

/// A list in a key's state that is mostly short enough to lie in the key's slot.
template <class T, std::size_t Inline>
using ShortList = boost::container::small_vector<T, Inline>;

/// Brings a list that has shrunk back from the heap, where each use would cost a cache miss that nothing prefetches.
template <class T, std::size_t Inline>
void bring_home(ShortList<T, Inline>& list) {
  if (list.capacity() <= list.static_capacity || list.size() > list.static_capacity) [[likely]]
    return;
  ShortList<T, Inline> away{std::move(list)};
  std::destroy_at(&list);
  std::construct_at(&list);
  for (T& item : away) list.push_back(std::move(item));
}

}  // namespace weir::detail
