#pragma once

#include <memory>

#include "weir/detail/table.hpp"
#include "weir/detail/timer_queue.hpp"

namespace weir {
enum class Redistribution : std::uint8_t;
}

namespace weir::detail {

class Migration;
struct InstanceSnapshot;
struct OperatorSnapshot;

/// All that one operator instance keeps, as the actor's thread sees it. Operators declare their state when they open.
class InstanceState {
public:
  /// `saved` is null on a fresh start, and outlives this object.
  InstanceState(const std::string& operator_name, std::uint32_t instance, std::uint32_t parallelism,
                const OperatorSnapshot* saved, Store& store, bool may_drop_state = false);
  ~InstanceState();

  template <class K, class V>
  Table<K, V>& table(std::string_view name) {
    return add_part<Table<K, V>>(name);
  }
  template <class K>
  TimerQueue<K>& timers(std::string_view name) {
    return add_part<TimerQueue<K>>(name);
  }

  /// A list that belongs to the instance, not to a key. It stays in memory, and each checkpoint saves all of it.
  template <class T>
  std::vector<T>& list(const std::string& name, Redistribution redistribution) {
    auto items = std::make_shared<std::vector<T>>();
    const auto save = [](const void* list, std::vector<std::string>& out) {
      for (const T& item : *static_cast<const std::vector<T>*>(list)) out.push_back(to_bytes(item));
    };
    for (const auto& bytes : add_list({name, &type_info<T>(), items, save}, redistribution))
      items->push_back(from_bytes<T>(bytes));
    return *items;
  }

  /// Whether the snapshot has a table or timer queue of this name.
  bool has_saved(std::string_view name) const;
  /// Leaves that out of the restore. It may be declared afterwards, and then starts empty.
  void discard_saved(std::string_view name);

  /// A short fact about the state, which each checkpoint saves.
  void set_note(const std::string& name, std::string text);
  std::optional<std::string> saved_note(const std::string& name) const;
  /// Notes which aggregate a state's accumulators belong to. Throws, unless state may be dropped, if they were saved by
  /// another. It comes before the state is declared.
  void claim_accumulators(const std::string& name, const std::vector<std::string>& aggregate);

  /// Whether the user has given --allow-dropped-state.
  bool may_drop_state() const { return may_drop_state_; }
  /// Discards saved state that was not declared, or throws if that is not allowed.
  void check_all_claimed();

  KeyRange key_range() const { return KeyRange::of(instance_, parallelism_); }
  const OperatorSnapshot* saved() const { return saved_; }
  bool rescaled() const;
  bool keyed() const;

  /// Null unless the table's values were saved as another type.
  const Migration* migration_of(std::uint32_t table) const;
  /// Whether the saved entries of a table are restored.
  bool restores(std::uint32_t table) const;
  /// Whether what is restored differs from what was saved.
  bool migrates() const;
  /// Learns what a restore put into the store, and loads up to `memory_limit` of it.
  void adopt_store(std::size_t memory_limit);

  Changes take_changes();
  /// Comes straight after `take_changes`. No lookup may follow until the store has those changes.
  void evict();
  bool spilled() const;
  std::size_t memory_bytes(bool tight);
  /// Fills in the lists and the tables' types.
  void describe(InstanceSnapshot& snapshot) const;

  /// When the checkpoint that is restored was taken, on the wall clock.
  Millis saved_at = min_time;

private:
  struct Declared;
  struct List {
    std::string name;
    const TypeInfo* type;
    std::shared_ptr<void> items;
    void (*save)(const void*, std::vector<std::string>&);
  };
  using MakePart = std::unique_ptr<KeyedPart> (*)(PartContext);

  template <class P>
  P& add_part(std::string_view name) {
    const MakePart make = [](PartContext context) { return std::unique_ptr<KeyedPart>{new P{context}}; };
    return static_cast<P&>(declare_part(name, type_info<typename P::Key>(), type_info<typename P::Value>(), make));
  }

  KeyedPart& declare_part(std::string_view name, const TypeInfo& key, const TypeInfo& value, MakePart make);
  void discard_undeclared(const std::string& name);
  std::vector<std::string> add_list(List list, Redistribution redistribution);

  std::uint64_t name_hash_;
  std::uint32_t instance_;
  std::uint32_t parallelism_;
  const OperatorSnapshot* saved_;
  Store& store_;
  bool may_drop_state_;
  Changes changes_;
  std::unique_ptr<Declared> declared_;
};

}  // namespace weir::detail
