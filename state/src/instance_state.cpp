#include "weir/detail/instance_state.hpp"

#include <fmt/format.h>

#include "snapshot.hpp"
#include "store.hpp"
#include "weir/detail/migration.hpp"
#include "weir/error.hpp"
#include "weir/state.hpp"

namespace weir::detail {
namespace {

std::uint32_t table_id(std::string_view name) { return static_cast<std::uint32_t>(hash_bytes(name)); }

Error declared_twice(std::string_view name) {
  return Error{fmt::format("the state {} is declared twice. Give each state its own name.", quote(name))};
}

}  // namespace

struct InstanceState::Declared {
  struct Part {
    TableShape shape;
    std::unique_ptr<KeyedPart> part;
  };

  /// By table id.
  std::map<std::uint32_t, Part> parts;
  std::map<std::uint32_t, Migration> migrations;
  std::vector<List> lists;
};

InstanceState::InstanceState(const std::string& operator_name, std::uint32_t instance, std::uint32_t parallelism,
                             const OperatorSnapshot* saved, Store& store)
    : name_hash_{hash_bytes(operator_name)},
      instance_{instance},
      parallelism_{parallelism},
      saved_{saved},
      store_{store},
      declared_{std::make_unique<Declared>()} {}

InstanceState::~InstanceState() = default;

bool InstanceState::rescaled() const { return saved_ != nullptr && saved_->instances.size() != parallelism_; }
bool InstanceState::keyed() const { return !declared_->parts.empty(); }
bool InstanceState::migrates() const { return !declared_->migrations.empty(); }

const Migration* InstanceState::migration_of(std::uint32_t table) const {
  const auto found = declared_->migrations.find(table);
  return found == declared_->migrations.end() ? nullptr : &found->second;
}

KeyedPart& InstanceState::declare_part(std::string_view name, const TypeInfo& key, const TypeInfo& value,
                                       MakePart make) {
  const auto id = table_id(name);
  if (declared_->parts.contains(id)) throw declared_twice(name);
  const TableShape shape{std::string{name}, saved_shape_of(key), saved_shape_of(value)};
  if (saved_ != nullptr) {
    for (const auto& old : saved_->instances.front().tables) {
      if (old.name != name) continue;
      if (old.key != shape.key) {
        throw Error{
            fmt::format("the key of state {} changed: it was saved as {} and is now {}. Restore with the old key.",
                        quote(name), shape_text(old.key), shape_text(shape.key))};
      }
      if (old.value != shape.value) declared_->migrations.try_emplace(id, old.value, value, "state " + quote(name));
    }
  }
  auto& declared = declared_->parts[id];
  declared = {shape, make({id, static_cast<Tag>(hash_bytes(name, name_hash_)) | 1, store_, changes_})};
  return *declared.part;
}

std::vector<std::string> InstanceState::add_list(List list, Redistribution redistribution) {
  if (std::ranges::count(declared_->lists, list.name, &List::name) > 0) throw declared_twice(list.name);
  std::vector<std::string> items;
  const std::size_t formers = saved_ != nullptr ? saved_->instances.size() : 0;
  std::size_t position = 0;
  for (std::size_t former = 0; former < formers; ++former) {
    for (const auto& old : saved_->instances[former].lists) {
      if (old.name != list.name) continue;
      const Migration migration{old.shape, *list.type, "state " + quote(list.name)};
      for (std::string_view item : old.items) {
        const bool dealt_out = redistribution == Redistribution::split && rescaled();
        const bool mine = dealt_out ? position % parallelism_ == instance_ : former == instance_ % formers;
        ++position;
        if (mine || redistribution == Redistribution::all) migration.apply(item, items.emplace_back());
      }
    }
  }
  declared_->lists.push_back(std::move(list));
  return items;
}

void InstanceState::check_all_claimed() const {
  if (saved_ == nullptr) return;
  const auto unclaimed = [](const std::string& name) {
    return Error{
        fmt::format("its saved state {} is no longer declared, and would be lost. Declare it again, or rename the "
                    "operator and pass --allow-dropped-state.",
                    quote(name))};
  };
  for (const auto& former : saved_->instances) {
    for (const auto& table : former.tables) {
      if (!declared_->parts.contains(table_id(table.name))) throw unclaimed(table.name);
    }
    for (const auto& list : former.lists) {
      if (!list.items.empty() && std::ranges::count(declared_->lists, list.name, &List::name) == 0)
        throw unclaimed(list.name);
    }
  }
}

void InstanceState::adopt_store(std::size_t memory_limit) {
  bool fits = true;
  store_.scan({}, {}, [&](std::string_view key, std::string_view value) {
    const auto address = Address::parse(key);
    fits = fits && memory_bytes(true) < memory_limit;
    declared_->parts.at(address.table).part->adopt(address, value, fits);
    return true;
  });
}

Changes InstanceState::take_changes() {
  for (auto& [id, entry] : declared_->parts) entry.part->write_back();
  return std::exchange(changes_, {});
}

void InstanceState::evict() {
  for (auto& [id, entry] : declared_->parts) entry.part->evict();
}

bool InstanceState::spilled() const {
  return std::ranges::any_of(declared_->parts, [](const auto& entry) { return entry.second.part->spilled(); });
}

std::size_t InstanceState::memory_bytes(bool tight) {
  std::size_t bytes = changes_.bytes();
  for (auto& [id, entry] : declared_->parts) bytes += entry.part->memory_bytes(tight);
  return bytes;
}

void InstanceState::describe(InstanceSnapshot& snapshot) const {
  for (const auto& [id, entry] : declared_->parts) snapshot.tables.push_back(entry.shape);
  for (const auto& list : declared_->lists) {
    snapshot.lists.push_back({list.name, saved_shape_of(*list.type), {}});
    list.save(list.items.get(), snapshot.lists.back().items);
  }
}

}  // namespace weir::detail
