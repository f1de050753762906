#include "weir/detail/instance_state.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <set>

#include "core/src/migration.hpp"
#include "owner.hpp"
#include "snapshot.hpp"
#include "store.hpp"
#include "weir/error.hpp"
#include "weir/state.hpp"

namespace weir::detail {
namespace {

LostFields lost_fields(bool may_drop_state) { return may_drop_state ? LostFields::drop : LostFields::refuse; }

/// A key's hash, and so its place, depends on its bytes.
void check_same_key(std::string_view name, const std::string& saved_shape, const TypeInfo& key) {
  const auto before = shape_text(saved_shape);
  const auto now = Shape::of(key).text();
  if (before != now) {
    throw Error{fmt::format("the key of state {} changed: it was saved as {} and is now {}. Change it back.",
                            quote(name), before, now)};
  }
  if (!Migration{saved_shape, key, "the key"}.changes_values()) return;
  throw Error{
      fmt::format("the key of state {} has an enum whose values have other names or numbers than when it was "
                  "saved. Give each its old name and number, and add new ones at the end.",
                  quote(name))};
}

/// Runs a check of saved state, and adds the way out to what it throws.
template <class Check>
auto or_drop_state(const std::string& target, const Check& check) {
  try {
    return check();
  } catch (const Error& error) {
    throw Error{fmt::format("{} To start this state afresh and keep the rest, pass --drop-state {}.", error.what(),
                            quote(target))};
  }
}

Error declared_twice(std::string_view name) {
  return Error{fmt::format("the state {} is declared twice. Give each state its own name.", quote(name))};
}

}  // namespace

std::uint32_t table_id(std::string_view name) { return static_cast<std::uint32_t>(hash_bytes(name)); }

std::uint64_t stamp_of(const TypeInfo& type) { return hash_bytes(saved_shape_of(type)); }

struct InstanceState::Declared {
  struct Part {
    TableShape shape;
    std::unique_ptr<KeyedPart> part;
  };

  /// By table id.
  std::map<std::uint32_t, Part> parts;
  std::map<std::uint32_t, Migration> migrations;
  std::set<std::uint32_t> discarded;
  std::vector<List> lists;
  std::map<std::string, std::string> notes;
};

InstanceState::InstanceState(const std::string& operator_name, std::uint32_t instance, std::uint32_t parallelism,
                             const OperatorSnapshot* saved, Store& store, bool may_drop_state)
    : name_hash_{hash_bytes(operator_name)},
      instance_{instance},
      parallelism_{parallelism},
      saved_{saved},
      backing_{store},
      may_drop_state_{may_drop_state},
      declared_{std::make_unique<Declared>()} {
  if (saved_ == nullptr) return;
  for (const auto& [note, text] : saved_->instances.front().notes) {
    if (note.starts_with(dropped_table_note)) discard_saved(note.substr(dropped_table_note.size()));
  }
}

InstanceState::~InstanceState() = default;

bool InstanceState::rescaled() const { return saved_ != nullptr && saved_->instances.size() != parallelism_; }
bool InstanceState::keyed() const { return !declared_->parts.empty(); }
bool InstanceState::migrates() const { return !declared_->migrations.empty() || !declared_->discarded.empty(); }

bool InstanceState::restores(std::uint32_t table) const { return !declared_->discarded.contains(table); }

bool InstanceState::has_saved(std::string_view name) const {
  return saved_ != nullptr && std::ranges::count(saved_->instances.front().tables, name, &TableShape::name) > 0;
}

void InstanceState::discard_saved(std::string_view name) {
  if (saved_ == nullptr) return;
  for (const TableShape& table : saved_->instances.front().tables) {
    if (table.name == name || table.part_of == name) declared_->discarded.insert(table_id(table.name));
  }
}

void InstanceState::set_note(const std::string& name, std::string text) { declared_->notes[name] = std::move(text); }

std::optional<std::string> InstanceState::saved_note(const std::string& name) const {
  if (saved_ == nullptr) return std::nullopt;
  const auto& notes = saved_->instances[instance_ % saved_->instances.size()].notes;
  const auto found = notes.find(name);
  return found == notes.end() ? std::nullopt : std::optional{found->second};
}

void InstanceState::claim_accumulators(const std::string& name, const std::vector<std::string>& aggregate) {
  const auto note = "aggregate of " + name;
  set_note(note, to_bytes(aggregate));
  const auto saved = saved_note(note);
  const auto former = saved ? from_bytes<std::vector<std::string>>(*saved) : aggregate;
  if (same_owner(former, aggregate)) return;
  if (!may_drop_state_) {
    throw Error{
        fmt::format("the state {} was saved for {} and is now for {}. Change it back, or pass "
                    "--allow-dropped-state to discard the state.",
                    quote(name), owner_text(former), owner_text(aggregate))};
  }
  warn_once("discarding the state " + quote(name));
  discard_saved(name);
}

const Migration* InstanceState::migration_of(std::uint32_t table) const {
  const auto found = declared_->migrations.find(table);
  return found == declared_->migrations.end() ? nullptr : &found->second;
}

KeyedPart& InstanceState::declare_part(const PartName& part_name, const TypeInfo& key, const TypeInfo& value,
                                       FunctionRef<std::unique_ptr<KeyedPart>(PartContext)> make) {
  const std::string& name = part_name.name;
  const auto id = table_id(name);
  if (declared_->parts.contains(id)) throw declared_twice(name);
  warn_of_undescribed_fields(key);
  warn_of_undescribed_fields(value);
  if (has_saved(name) && restores(id)) {
    const TableShape& old = *std::ranges::find(saved_->instances.front().tables, name, &TableShape::name);
    const std::string& users_name = part_name.part_of.empty() ? name : part_name.part_of;
    Migration migration = or_drop_state(saved_->name + '/' + users_name, [&] {
      check_same_key(name, old.key, key);
      return Migration{old.value, value, "state " + quote(users_name), lost_fields(may_drop_state_)};
    });
    if (migration.changes_values()) declared_->migrations.emplace(id, std::move(migration));
  }
  auto part = make({id, static_cast<Tag>(hash_bytes(name, name_hash_)) | 1, backing_});
  auto& declared = declared_->parts[id];
  declared.shape = {.name = name,
                    .key = saved_shape_of(key),
                    .value = saved_shape_of(value),
                    .part_of = part_name.part_of,
                    .chunked = dynamic_cast<PartialLogBase*>(part.get()) != nullptr};
  declared.part = std::move(part);
  return *declared.part;
}

std::vector<std::string> InstanceState::add_list(List list, Redistribution redistribution) {
  if (std::ranges::count(declared_->lists, list.name, &List::name) > 0) throw declared_twice(list.name);
  warn_of_undescribed_fields(*list.type);
  std::vector<std::string> items;
  const std::size_t formers = saved_ != nullptr ? saved_->instances.size() : 0;
  std::size_t position = 0;
  for (std::size_t former = 0; former < formers; ++former) {
    for (const auto& old : saved_->instances[former].lists) {
      if (old.name != list.name) continue;
      const Migration migration = or_drop_state(fmt::format("{}/{}", saved_->name, list.name), [&] {
        return Migration{old.shape, *list.type, "state " + quote(list.name), lost_fields(may_drop_state_)};
      });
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

void InstanceState::discard_undeclared(const std::string& name) {
  if (!may_drop_state_) {
    throw Error{
        fmt::format("its saved state {} is no longer declared, and would be lost. Declare it again, or pass "
                    "--allow-dropped-state to discard it.",
                    quote(name))};
  }
  warn_once("discarding the state " + quote(name));
  discard_saved(name);
}

void InstanceState::check_all_claimed() {
  if (saved_ == nullptr) return;
  for (const auto& former : saved_->instances) {
    // By name, so that a message is about a state and not about the tables of its TTL.
    std::set<std::string> names;
    for (const auto& table : former.tables) {
      if (const auto id = table_id(table.name); !declared_->parts.contains(id) && restores(id))
        names.insert(table.name);
    }
    for (const auto& list : former.lists) {
      if (!list.items.empty() && std::ranges::count(declared_->lists, list.name, &List::name) == 0)
        names.insert(list.name);
    }
    for (const auto& name : names) {
      // It may have gone with the table that it belongs to.
      if (restores(table_id(name))) discard_undeclared(name);
    }
  }
}

void InstanceState::adopt_store(std::size_t memory_limit) {
  for (auto& [id, entry] : declared_->parts)
    entry.part->adopt_store(memory_limit - std::min(memory_limit, memory_bytes(Estimate::close)));
}

InstanceState::WrittenBack InstanceState::take_changes(std::size_t most_bytes) {
  bool all = true;
  for (auto& [id, entry] : declared_->parts) all = entry.part->write_back(most_bytes) && all;
  return {std::exchange(backing_.changes, {}), all};
}

/// Nothing is colder than changes that wait and partials that are buffered. The tables and timers share the rest.
Changes InstanceState::evict(std::size_t bytes) {
  std::vector<KeyedPart*> logs;
  std::vector<std::pair<std::size_t, KeyedPart*>> others;
  std::size_t buffered = 0;
  std::size_t held = 0;
  for (auto& [id, entry] : declared_->parts) {
    const std::size_t own = entry.part->memory_bytes(Estimate::rough);
    (entry.shape.chunked ? buffered : held) += own;
    if (entry.shape.chunked) logs.push_back(entry.part.get());
    else others.emplace_back(own, entry.part.get());
  }
  // Small buffers make small chunks, so the others go on making room until the buffers have a third of the memory.
  const std::size_t coldest = backing_.changes.bytes() + (buffered >= held / 2 ? buffered : 0);
  const std::size_t wanted = bytes - std::min(bytes, coldest);
  // A part that has spilled is slow whatever its size, so the small ones stay whole if the large ones will do.
  std::ranges::stable_sort(others, std::greater{}, &std::pair<std::size_t, KeyedPart*>::first);
  while (!others.empty() && others.back().first < others.front().first / 4 && held - others.back().first >= wanted) {
    held -= others.back().first;
    others.pop_back();
  }
  const double share = static_cast<double>(wanted) / static_cast<double>(std::max<std::size_t>(held, 1));
  for (const auto& [own, part] : others)
    part->evict(wanted >= held ? SIZE_MAX : static_cast<std::size_t>(std::ceil(static_cast<double>(own) * share)));
  // The logs come last, as the tables may have evicted into them.
  for (KeyedPart* log : logs) log->evict(SIZE_MAX);
  return std::exchange(backing_.changes, {});
}

bool InstanceState::spilled() const {
  return std::ranges::any_of(declared_->parts, [](const auto& entry) { return entry.second.part->spilled(); });
}

std::size_t InstanceState::memory_bytes(Estimate estimate) {
  std::size_t bytes = backing_.changes.bytes() + backing_.unevictable_bytes;
  for (auto& [id, entry] : declared_->parts) bytes += entry.part->memory_bytes(estimate);
  return bytes;
}

void InstanceState::describe(InstanceSnapshot& snapshot) const {
  snapshot.notes = declared_->notes;
  for (const auto& [id, entry] : declared_->parts) snapshot.tables.push_back(entry.shape);
  for (const auto& list : declared_->lists) {
    snapshot.lists.push_back({list.name, saved_shape_of(*list.type), {}});
    list.save(list.items.get(), snapshot.lists.back().items);
  }
}

}  // namespace weir::detail
