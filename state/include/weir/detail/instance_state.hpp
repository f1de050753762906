#pragma once

#include <memory>

#include "weir/detail/paged_list.hpp"
#include "weir/detail/partial_log.hpp"
#include "weir/detail/timer_queue.hpp"

namespace weir {
enum class Redistribution : std::uint8_t;
}

namespace weir::detail {

class Migration;
struct InstanceSnapshot;
struct OperatorSnapshot;

/// The first part of the addresses of a state's entries.
std::uint32_t table_id(std::string_view name);

/// All that one operator instance keeps, as the actor's thread sees it. Operators declare their state when they open.
class InstanceState {
public:
  /// `saved` is null on a fresh start, and outlives this object.
  InstanceState(const std::string& operator_name, std::uint32_t instance, std::uint32_t parallelism,
                const OperatorSnapshot* saved, Store& store, bool may_drop_state = false);
  ~InstanceState();

  template <class K, class V>
  Table<K, V>& table(std::string_view name) {
    return add_part<Table<K, V>>({.name = std::string{name}});
  }
  template <class K>
  TimerQueue<K>& timers(std::string_view name) {
    return add_part<TimerQueue<K>>({.name = std::string{name}});
  }

  // These two belong to a table, and are declared after it.

  /// The pages of long lists in its values. `label` tells several kinds of list apart.
  template <class K, class Traits>
  Pages<K, Traits>& pages(const std::string& table, const std::string& label = "pages") {
    return add_part<Table<PageKey<K>, Page<Traits>>>({table + " (" + label + ')', table}).space();
  }
  /// Where its entries go when it spills without reading.
  template <class K, class V>
  PartialLog<K, V>& partial_log(const std::string& table) {
    return add_part<PartialLog<K, V>>({table + " (partials)", table});
  }

  struct PartName {
    std::string name;
    /// Empty unless it belongs to another.
    std::string part_of{};
  };
  /// For a kind of part whose types are known only at run time. The part keeps their descriptions.
  KeyedPart& declare_part(const PartName& name, const TypeInfo& key, const TypeInfo& value,
                          FunctionRef<std::unique_ptr<KeyedPart>(PartContext)> make);

  StateBacking& backing() { return backing_; }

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

  struct WrittenBack {
    Changes changes;
    /// If not, the operator must not run until the rest has been taken too.
    bool all = true;
  };
  // If the state is spilled afterwards, no lookup may follow these two until the store has the changes.

  /// Takes what has changed, up to about `most_bytes`.
  WrittenBack take_changes(std::size_t most_bytes = SIZE_MAX);
  /// Frees about `bytes` of memory, and returns what the store needs for that.
  Changes evict(std::size_t bytes);

  bool spilled() const;
  std::size_t memory_bytes(Estimate estimate);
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

  template <class P>
  P& add_part(const PartName& name) {
    const auto make = [](PartContext context) { return std::unique_ptr<KeyedPart>{new P{context}}; };
    return static_cast<P&>(declare_part(name, type_info<typename P::Key>(), type_info<typename P::Value>(), make));
  }

  void discard_undeclared(const std::string& name);
  std::vector<std::string> add_list(List list, Redistribution redistribution);

  std::uint64_t name_hash_;
  std::uint32_t instance_;
  std::uint32_t parallelism_;
  const OperatorSnapshot* saved_;
  StateBacking backing_;
  bool may_drop_state_;
  std::unique_ptr<Declared> declared_;
};

}  // namespace weir::detail
