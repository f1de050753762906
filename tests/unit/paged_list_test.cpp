#include "state_rig.hpp"

namespace paged_list_test {

using namespace state_rig;

/// A number to sort by, and a text whose length says when the item is due and how large it is.
struct Traits {
  using Item = std::pair<Int, std::string>;
  using Tail = std::vector<Item>;
  using Order = Int;
  static Int order_of(const Item& item) { return item.first; }
  static DueTimes due_of(const Item& item) { return {std::nullopt, std::ssize(item.second)}; }
};
using Items = std::vector<Traits::Item>;

struct Lists : Instance {
  using Instance::Instance;

  PagedList<Int, Traits> of(const Int& key) { return {slots[ref(key)], pages, ref(key)}; }

  Space<Int, Paged<Items>>& slots = state.table<Int, Paged<Items>>("lists").space();
  Pages<Int, Traits>& pages = state.pages<Int, Traits>("lists");
};

Items items_of(const PagedList<Int, Traits>& list, std::size_t from = 0) {
  Items items;
  list.visit(from, [&](std::size_t index, const Traits::Item& item) {
    items.push_back(item);
    return index + 1 == from + items.size();
  });
  return items;
}

void change_both(Random& random, PagedList<Int, Traits> list, Items& model, Int longest_text) {
  const auto some_text = [&] { return std::string(random.up_to(longest_text), 'x'); };
  const auto at = [&](std::size_t index) { return model.begin() + static_cast<std::ptrdiff_t>(index); };
  const auto kind = model.empty() ? 1 : random.up_to(20);
  if (kind <= 17) {
    const Traits::Item item{kind % 2 == 0 ? model.back().first : random.between(0, 100'000), some_text()};
    const auto before = [&](Int other) { return other <= item.first; };
    const std::size_t place = list.partition_point(before);
    if (at(place) != std::ranges::partition_point(model, before, Traits::order_of)) FAIL("wrong place ", place);
    model.insert(at(place), item);
    list.insert(place, Traits::Item{item});
  } else if (kind <= 19) {
    const std::size_t index = random.index(model.size());
    list.edit(index, [&](Traits::Item& item) { item.second = model[index].second = some_text(); });
  } else {
    const std::size_t from = random.one_in(4) ? 0 : random.index(model.size());
    const std::size_t to = std::min(model.size(), from + random.up_to(random.one_in(100) ? 2 * std::ssize(model) : 8));
    list.erase(from, to);
    model.erase(at(from), at(to));
  }
}

void compare(Random& random, const PagedList<Int, Traits>& list, const Items& model) {
  REQUIRE(list.size() == model.size());
  if (model.empty()) return;
  const std::size_t from = random.index(model.size());
  const Items rest(model.begin() + static_cast<std::ptrdiff_t>(from), model.end());
  REQUIRE((list[from] == rest.front()));
  REQUIRE((items_of(list, from) == rest));
  const DueBy due{1, random.up_to(3)};
  REQUIRE(list.first_due(from, due) - from == std::ranges::find_if(rest, due, Traits::due_of) - rest.begin());
  REQUIRE(list.earliest_due() == Traits::due_of(std::ranges::min(model, {}, Traits::due_of)));
}

TEST_CASE("a paged list equals a vector through evictions and restores, and leaves nothing behind") {
  for_each_seed(8, [](Random& random) {
    Disk disk;
    auto instance = std::make_unique<Lists>(disk);
    std::map<Int, Items> models;
    // Large items get a page each, which makes the tree deep.
    const Int longest_text = random.one_in(2) ? 20 : 3000;
    for (int step = 0; step < 4000; ++step) {
      const Int key = random.one_in(10) ? 1 : 2;
      change_both(random, instance->of(key), models[key], longest_text);
      if (random.one_in(150)) disturb(random, instance);
      if (random.one_in(100)) compare(random, instance->of(key), models[key]);
    }
    disturb(random, instance);
    for (const auto& [key, model] : models) {
      REQUIRE((items_of(instance->of(key)) == model));
      instance->of(key).erase(0, model.size());
      instance->slots.erase(ref(key));
    }
    instance->write_back();
    CHECK(scan(instance->store).empty());
  });
}

TEST_CASE("one item of a long list is read and written with a few pages, and a walk keeps none") {
  constexpr Int items = 100'000;
  const Int key = 1;
  Disk disk;
  Lists instance{disk};
  for (Int item = 0; item < items; ++item) instance.of(key).push_back({2 * item, ""});
  const std::size_t whole = instance.write_back();
  instance.evict();

  auto list = instance.of(key);
  list.insert(list.partition_point([](Int other) { return other < 777; }), {777, ""});
  CHECK(instance.store.keys_read <= 6);
  CHECK(instance.write_back() < whole / 100);
  CHECK(std::ssize(items_of(instance.of(key))) == items + 1);
  CHECK(instance.state.memory_bytes(Estimate::exact) < whole / 20);
}

TEST_CASE("a list's pages move with its key on a rescale") {
  Disk disk;
  Lists whole{disk};
  for (Int key = 0; key < 20; ++key) {
    for (Int item = 0; item < 500; ++item) whole.of(key).push_back({key + item, ""});
  }
  whole.evict();
  whole.checkpoint();
  for (std::uint32_t number = 0; number < 3; ++number) {
    Lists part{disk, number, 3};
    part.restore(0);
    for (Int key = 0; key < 20; ++key) {
      const bool own = part.state.key_range().contains(key_group_of(hash_key(key)));
      REQUIRE((items_of(part.of(key)) == (own ? items_of(whole.of(key)) : Items{})));
    }
  }
}

}  // namespace paged_list_test
