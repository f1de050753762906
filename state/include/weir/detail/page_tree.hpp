#pragma once

#include <span>

#include "weir/detail/table.hpp"

// The part of a long list that is not in its key's slot. paged_list.hpp has the whole.
namespace weir::detail {

/// The earliest time in each time domain at which something is due.
using DueTimes = std::array<std::optional<Millis>, 2>;

inline void take_earlier(DueTimes& times, const DueTimes& others) {
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (others[i] && (!times[i] || *others[i] < *times[i])) times[i] = others[i];
  }
}

/// Asks for what is due in one domain at or before a time.
struct DueBy {
  std::size_t domain;
  Millis time;
  bool operator()(const DueTimes& due) const { return due[domain] && *due[domain] <= time; }
};

/// How a list's items are held: in vectors, unless its traits name a `Leaf` that packs them and hands out views.
template <class Traits>
struct Leaves {
  using Item = typename Traits::Item;
  using Leaf = std::vector<Item>;
  using ItemRef = const Item&;
  using OrderRef = const typename Traits::Order&;

  static std::size_t bytes_of(const Item& item) { return sizeof(Item) + heap_bytes(item); }
  static void edit(auto& items, std::size_t index, auto& change) { change(items[index]); }
};

template <class Traits>
  requires requires { typename Traits::Leaf; }
struct Leaves<Traits> {
  using Leaf = typename Traits::Leaf;
  using ItemRef = typename Traits::Item;
  using OrderRef = decltype(Traits::order_of(ItemRef{}));

  static std::size_t bytes_of(const ItemRef& item) { return Leaf::bytes_of(item); }
  static void edit(Leaf& items, std::size_t index, auto& change) { items.edit(index, change); }
};

/// How many items like this one make a page. A change rewrites its page, so pages are small.
template <class Traits>
std::size_t items_per_page(const typename Traits::Item& item) {
  return std::clamp<std::size_t>(2048 / Leaves<Traits>::bytes_of(item), 1, 32);
}

template <class K>
struct PageKey {
  K key{};
  std::uint64_t page = 0;

  /// A page moves with its key on a rescale, but has a place of its own in the table.
  std::uint64_t hash_of_page(Tag tag_of_key) const { return mix(mix(page) + tag_of_key) >> key_group_bits; }
  friend std::uint64_t hash_key(const PageKey& own) {
    const std::uint64_t hash = hash_key(own.key);
    return (hash & ~(UINT64_MAX >> key_group_bits)) | own.hash_of_page(tag_of(hash));
  }
  friend bool operator==(const PageKey& a, const PageKey& b) { return a.page == b.page && same_key(a.key, b.key); }
  WEIR_FIELDS(PageKey, key, page)
};

/// A leaf has items, and any other page has branches. `Traits` is as for PagedList.
template <class Traits>
struct Page {
  /// What a parent knows of the items under one child.
  struct Branch {
    std::uint64_t page = 0;
    std::uint64_t count = 0;
    typename Traits::Order last{};
    DueTimes due{};
    WEIR_FIELDS(Branch, page, count, last, due)
  };

  typename Leaves<Traits>::Leaf items;
  std::vector<Branch> branches;
  /// How many levels are below it.
  std::uint8_t height = 0;
  /// In the root: the highest number that a page has had, and what the list's owner noted when the root was made.
  std::uint64_t last_page = 0;
  std::uint64_t stamp = 0;
  WEIR_FIELDS(Page, items, branches, height, last_page, stamp)
};

template <class K, class Traits>
using Pages = Space<PageKey<K>, Page<Traits>>;

/// One key's items as a B+ tree, whose pages are entries of a table. So they are cached, evicted and checkpointed one
/// by one, as any entry is. The root is page 0, and is never a leaf. Pages are not merged: one goes when it is empty.
///
/// Any call on the table may move its slots, so a page is looked up again after one. Its lists stay where they are.
template <class K, class Traits>
class PageTree {
  using Item = typename Traits::Item;
  using Leaf = typename Leaves<Traits>::Leaf;
  using Node = Page<Traits>;
  using Branch = typename Node::Branch;

public:
  static constexpr std::uint64_t root = 0;

  [[gnu::noinline]] PageTree(Pages<K, Traits>& pages, KeyRef<K> key) : pages_{pages}, key_{key.key}, tag_{key.tag} {}

  const Node& read(std::uint64_t page) { return *existing(pages_.find(ref(page))); }
  void make_root(std::uint64_t stamp) { pages_.add_new(ref(root)) = {.height = 1, .stamp = stamp}; }

  typename Leaves<Traits>::ItemRef at(std::uint64_t index) {
    const Node* node = &read(root);
    while (node->height > 0) node = &read(node->branches[child_at(*node, index)].page);
    return node->items[index];
  }

  [[gnu::noinline]] std::uint64_t partition_point(FunctionRef<bool(typename Leaves<Traits>::OrderRef)> before) {
    std::uint64_t index = 0;
    const Node* node = &read(root);
    while (node->height > 0) {
      const auto child = std::ranges::partition_point(node->branches, before, &Branch::last);
      for (auto passed = node->branches.begin(); passed != child; ++passed) index += passed->count;
      if (child == node->branches.end()) return index;
      node = &read(child->page);
    }
    const auto item_before = [&](const Item& item) { return before(Traits::order_of(item)); };
    return index +
           static_cast<std::uint64_t>(std::ranges::partition_point(node->items, item_before) - node->items.begin());
  }

  /// Visits the items from `from` on that are `due`, or all if that is not given, until `use` returns false. Returns
  /// whether it got to the end. The pages that it reads on the way do not stay in memory.
  [[gnu::noinline]] bool visit(std::uint64_t from, std::optional<DueBy> due,
                               FunctionRef<bool(std::uint64_t, const Item&)> use) {
    return visit_under(root, 0, from, due, use);
  }

  void edit(std::uint64_t index, FunctionRef<void(Item&)> change) { edit_under(root, index, change); }

  /// The index is below the number of items.
  void insert(std::uint64_t index, Item item) {
    pages_.count_heap(Leaves<Traits>::bytes_of(item));
    insert_under(root, index, item);
    grow_if_full();
  }

  void append_leaf(Leaf items) {
    pages_.count_heap(heap_bytes(items));
    append_under(root, add_page({.items = std::move(items)}));
    grow_if_full();
  }

  /// The root goes with the last item.
  void erase(std::uint64_t from, std::uint64_t to) {
    erase_under(root, from, to);
    while (read(root).height > 1 && read(root).branches.size() == 1) {
      const std::uint64_t only = read(root).branches.front().page;
      auto branches = std::move(write(only).branches);
      pages_.erase(ref(only));
      write(root).branches = std::move(branches);
      --write(root).height;
    }
    if (read(root).branches.empty()) pages_.erase(ref(root));
  }

  /// A copy of the items of the last leaf.
  Leaf last_leaf() {
    const Node* node = &read(root);
    while (node->height > 0) node = &read(node->branches.back().page);
    return node->items;
  }

  DueTimes due() { return branch_to(root).due; }

private:
  static constexpr std::size_t most_branches = 32;

  KeyRef<PageKey<K>> ref(std::uint64_t page) {
    key_.page = page;
    return {key_, tag_of(key_.hash_of_page(tag_))};
  }

  static auto* existing(auto* page) {
    if (page == nullptr) throw_damaged_bytes();
    return page;
  }
  Node& write(std::uint64_t page) { return *existing(pages_.edit(ref(page))); }

  /// Finds the child with the item at `index`, and makes that an index within the child.
  static std::size_t child_at(const Node& node, std::uint64_t& index) {
    std::size_t child = 0;
    for (; index >= node.branches[child].count; ++child) index -= node.branches[child].count;
    return child;
  }

  Branch branch_to(std::uint64_t page) {
    const Node& node = read(page);
    Branch branch{.page = page, .count = node.items.size()};
    for (const Item& item : node.items) take_earlier(branch.due, Traits::due_of(item));
    for (const Branch& below : node.branches) {
      branch.count += below.count;
      take_earlier(branch.due, below.due);
    }
    if (!node.items.empty()) branch.last = Traits::order_of(node.items.back());
    if (!node.branches.empty()) branch.last = node.branches.back().last;
    return branch;
  }

  void refresh_branch(std::uint64_t parent, std::size_t child) {
    Branch branch = branch_to(read(parent).branches[child].page);
    write(parent).branches[child] = std::move(branch);
  }

  Branch add_page(Node node) {
    const std::uint64_t page = ++write(root).last_page;
    pages_.add_new(ref(page)) = std::move(node);
    return branch_to(page);
  }

  /// Takes the entries from `keep` on out of a list.
  template <class List>
  static List split_off(List& entries, std::size_t keep) {
    const auto cut = entries.begin() + static_cast<std::ptrdiff_t>(keep);
    List rest(std::move_iterator{cut}, std::move_iterator{entries.end()});
    entries.erase(cut, entries.end());
    entries.shrink_to_fit();
    return rest;
  }

  /// Moves the later half of a child to a new page beside it.
  void split_child(std::uint64_t parent, std::size_t child) {
    Node& node = write(read(parent).branches[child].page);
    Branch later = add_page({.items = split_off(node.items, node.items.size() / 2),
                             .branches = split_off(node.branches, node.branches.size() / 2),
                             .height = node.height});
    auto& branches = write(parent).branches;
    branches.insert(branches.begin() + static_cast<std::ptrdiff_t>(child) + 1, std::move(later));
  }

  void grow_if_full() {
    if (read(root).branches.size() <= most_branches) return;
    Node& top = write(root);
    Node below{.branches = std::exchange(top.branches, {}), .height = top.height};
    ++top.height;
    Branch branch = add_page(std::move(below));
    write(root).branches.push_back(std::move(branch));
    split_child(root, 0);
    refresh_branch(root, 0);
  }

  // These two return whether the page is now too large.

  bool insert_under(std::uint64_t page, std::uint64_t index, Item& item) {
    if (read(page).height == 0) {
      const std::size_t most = items_per_page<Traits>(item);
      auto& items = write(page).items;
      items.insert(items.begin() + static_cast<std::ptrdiff_t>(index), std::move(item));
      return items.size() > most;
    }
    const std::size_t child = child_at(read(page), index);
    if (insert_under(read(page).branches[child].page, index, item)) split_child(page, child);
    refresh_branch(page, child);
    return read(page).branches.size() > most_branches;
  }

  bool append_under(std::uint64_t page, Branch leaf) {
    if (read(page).height == 1) {
      write(page).branches.push_back(std::move(leaf));
    } else {
      const std::size_t child = read(page).branches.size() - 1;
      if (append_under(read(page).branches[child].page, std::move(leaf))) split_child(page, child);
      refresh_branch(page, child);
    }
    return read(page).branches.size() > most_branches;
  }

  /// The pages above stay clean unless what they know has changed.
  void edit_under(std::uint64_t page, std::uint64_t index, FunctionRef<void(Item&)> change) {
    if (read(page).height == 0) return Leaves<Traits>::edit(write(page).items, index, change);
    const std::size_t child = child_at(read(page), index);
    const Branch& branch = read(page).branches[child];
    edit_under(branch.page, index, change);
    if (index + 1 == branch.count || branch_to(branch.page).due != branch.due) refresh_branch(page, child);
  }

  void erase_under(std::uint64_t page, std::uint64_t from, std::uint64_t to) {
    const std::uint8_t height = read(page).height;
    if (height == 0) {
      auto& items = write(page).items;
      items.erase(items.begin() + static_cast<std::ptrdiff_t>(from), items.begin() + static_cast<std::ptrdiff_t>(to));
      return;
    }
    std::uint64_t left = to - from;
    for (std::size_t child = child_at(read(page), from); left > 0; from = 0) {
      const Branch& branch = read(page).branches[child];
      const std::uint64_t here = std::min(left, branch.count - from);
      left -= here;
      if (here < branch.count) {
        erase_under(branch.page, from, from + here);
        refresh_branch(page, child);
        ++child;
      } else {
        erase_whole(branch.page, height - 1);
        auto& branches = write(page).branches;
        branches.erase(branches.begin() + static_cast<std::ptrdiff_t>(child));
      }
    }
  }

  void erase_whole(std::uint64_t page, int height) {
    if (height > 0) {
      Node room;
      for (const Branch& branch : std::span{existing(pages_.peek(ref(page), room))->branches})
        erase_whole(branch.page, height - 1);
    }
    pages_.erase_unread(ref(page));
  }

  /// `index` is that of the page's first item.
  bool visit_under(std::uint64_t page, std::uint64_t index, std::uint64_t from, std::optional<DueBy> due,
                   FunctionRef<bool(std::uint64_t, const Item&)> use) {
    Node room;
    // The way to the first item is kept, since the next visit mostly starts near it.
    const Node& node = index <= from ? read(page) : *existing(pages_.peek(ref(page), room));
    const std::span<const Branch> branches{node.branches};
    for (const Item& item : node.items) {
      if (index >= from && (!due || (*due)(Traits::due_of(item))) && !use(index, item)) return false;
      ++index;
    }
    for (const Branch& branch : branches) {
      const bool wanted = index + branch.count > from && (!due || (*due)(branch.due));
      if (wanted && !visit_under(branch.page, index, from, due, use)) return false;
      index += branch.count;
    }
    return true;
  }

  Pages<K, Traits>& pages_;
  PageKey<K> key_;
  Tag tag_;
};

}  // namespace weir::detail
