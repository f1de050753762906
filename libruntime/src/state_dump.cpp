#include "state_dump.hpp"

#include <fmt/format.h>

#include "formats/src/saved_json.hpp"
#include "io/src/any_file_system.hpp"
#include "state/src/checkpoint_folder.hpp"
#include "state/src/chunk.hpp"
#include "state/src/state_restore.hpp"
#include "weir/detail/json.hpp"

namespace weir::detail {
namespace {

class TableDump {
public:
  TableDump(const TableShape& table, std::span<const std::string> keys, FunctionRef<void(std::string_view)> print)
      : table_{table},
        key_{Shape::from_bytes(table.key)},
        value_{Shape::from_bytes(table.value)},
        keys_{keys},
        print_{print} {}

  void add(const Address& address, std::string_view value) const {
    if (table_.chunked) return add_partials(value);
    std::string_view key = address.key;
    if (table_.part_of.empty())
      return print_entry(saved_json(key_, key), address.space, "value", saved_json(value_, value));
    // A page has its key and its number. Only leaves have items.
    const std::string items = saved_json(value_.parts.at(0), value);
    if (items != "[]") print_entry(saved_json(key_.parts.at(0), key), address.space, "page", items);
  }

private:
  void add_partials(std::string_view chunk) const {
    ChunkHead head;
    decode(chunk, head);
    while (!chunk.empty()) {
      take_bytes(chunk, sizeof(std::uint16_t));
      const std::string key = saved_json(key_, chunk);
      print_entry(key, head.space, "partial", saved_json(value_, chunk));
    }
  }

  /// A text may be given with or without its quotes, and a key of one column without that column's name.
  bool is_wanted(const std::string& key) const {
    const bool is_one_column = key_.parts.size() == 1 && key.starts_with('{');
    const auto is_it = [&](const std::string& text) {
      return key == text || (is_one_column && key.ends_with(':' + text + '}'));
    };
    for (const std::string& wanted : keys_) {
      std::string quoted;
      write_json_string(quoted, wanted);
      if (is_it(wanted) || is_it(quoted)) return true;
    }
    return keys_.empty();
  }

  void print_entry(const std::string& key, std::int64_t space, const char* field, const std::string& value) const {
    if (!is_wanted(key)) return;
    std::string state;
    write_json_string(state, table_.part_of.empty() ? table_.name : table_.part_of);
    const std::string in_namespace = space != 0 ? fmt::format(R"("namespace":{},)", space) : "";
    print_(fmt::format(R"({{"state":{},"key":{},{}"{}":{}}})", state, key, in_namespace, field, value));
  }

  const TableShape& table_;
  Shape key_;
  Shape value_;
  std::span<const std::string> keys_;
  FunctionRef<void(std::string_view)> print_;
};

}  // namespace

void dump_state(const std::string& path, const std::string& operator_name, std::span<const std::string> keys,
                FunctionRef<void(std::string_view)> print) {
  constexpr std::size_t store_memory = 64 << 20;
  const StoredCheckpoint stored = read_checkpoint(any_file_system(), path);
  const OperatorSnapshot* const saved = stored.manifest.find(operator_name);
  if (saved == nullptr)
    throw Error{
        fmt::format("--dump: there is no operator {}. Without the flag they are listed.", quote(operator_name))};
  const auto stores = rocksdb_stores({}, store_memory);
  const auto store = stores->make_store();
  const InstanceState state{operator_name, 0, 1, saved, *store};
  restore_store(state, {*stored.files, stored.folder}, *store, *stores);
  for (const TableShape& table : saved->instances.front().tables) {
    const TableDump dump{table, keys, print};
    const auto id = table_id(table.name);
    store->scan(Address::bound(id, min_time), Address::end_of(id),
                [&](std::string_view address, std::string_view value) {
                  dump.add(Address::parse(address), value);
                  return true;
                });
  }
}

}  // namespace weir::detail
