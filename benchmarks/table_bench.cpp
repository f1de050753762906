// Counts and sums by key in a table typed by templates, and in one typed at run time. Prints a JSON line for each case.
#include <fmt/format.h>

#include "core/src/column_batch.hpp"
#include "state/src/row_table.hpp"
#include "state/src/store.hpp"
#include "weir_bench/workloads.hpp"

namespace {

using namespace weir::detail;

constexpr std::size_t batch_size = 4096;
constexpr std::size_t batches = 1000;
constexpr int rounds = 5;

/// The same records as vectors and as columns.
template <class K>
struct Records {
  std::vector<K> keys;
  std::vector<std::int64_t> values;
  std::vector<Column> columns;
};

template <class K>
std::vector<Records<K>> make_batches(const Schema& schema, std::uint32_t keys) {
  std::vector<Records<K>> all(batches);
  std::uint64_t number = 0;
  for (Records<K>& batch : all) {
    for (const Field& field : schema.fields()) batch.columns.emplace_back(field.type);
    for (std::size_t row = 0; row < batch_size; ++row) {
      const bench::Event event = bench::event(number++, keys);
      if constexpr (std::integral<K>) batch.columns[0].append(batch.keys.emplace_back(event.key));
      else batch.columns[0].append_text(batch.keys.emplace_back(fmt::format("user-{}", event.key)));
      batch.columns[1].append(batch.values.emplace_back(event.value));
    }
  }
  return all;
}

/// Returns the sum of the running counts.
template <class K>
std::int64_t add_typed(Space<K, std::pair<std::int64_t, std::int64_t>>& totals, const Records<K>& batch) {
  std::array<Tag, batch_size> tags;
  for (std::size_t row = 0; row < batch_size; ++row) tags[row] = tag_of(hash_key(batch.keys[row]));
  std::int64_t counts = 0;
  for (std::size_t row = 0; row < batch_size; ++row) {
    if (row + prefetch_distance < batch_size) totals.prefetch(tags[row + prefetch_distance]);
    auto& [count, sum] = totals[{batch.keys[row], tags[row]}];
    sum += batch.values[row];
    counts += ++count;
  }
  return counts;
}

std::int64_t add_rows(RowTable& totals, PackedKeys& keys, std::span<const Column> columns) {
  keys.pack(columns, 0, batch_size);
  const auto values = columns[1].values<std::int64_t>();
  const RowLayout::Cell count = totals.row()[0];
  const RowLayout::Cell sum = totals.row()[1];
  std::int64_t counts = 0;
  totals.space().update(keys, [&](std::size_t index, std::span<std::byte* const> rows) {
    for (std::byte* row : rows) {
      sum.in<std::int64_t>(row) += values[index++];
      counts += ++count.in<std::int64_t>(row);
    }
  });
  return counts;
}

template <class K>
void compare(const DataType& key_type, std::uint32_t key_count) {
  const DataType number = DataType::bigint().not_null();
  const SchemaPtr schema = make_schema({{"key", key_type.not_null()}, {"value", number}});
  const auto all = make_batches<K>(*schema, key_count);
  const auto stores = rocksdb_stores({}, 1 << 20);
  const auto store = stores->make_store();
  InstanceState state{"totals", 0, 1, nullptr, *store};
  PackedKeys keys{*schema, {0}};
  auto& typed = state.table<K, std::pair<std::int64_t, std::int64_t>>("typed").space();
  RowTable& rows = RowTable::declare(state, "rows", keys, std::vector<Field>{{"count", number}, {"sum", number}});

  const auto time = [&](double& best_speed, const auto& add) {
    const auto began = std::chrono::steady_clock::now();
    std::int64_t counts = 0;
    for (const auto& batch : all) counts += add(batch);
    const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - began;
    best_speed = std::max(best_speed, static_cast<double>(batches * batch_size) / took.count());
    return counts;
  };
  double typed_speed = 0;
  double rows_speed = 0;
  for (int round = 0; round < rounds; ++round) {
    const auto expected = time(typed_speed, [&](const auto& batch) { return add_typed(typed, batch); });
    if (time(rows_speed, [&](const auto& batch) { return add_rows(rows, keys, batch.columns); }) != expected)
      throw weir::Error{"the answers differ."};
  }
  fmt::print(R"({{"benchmark":"{} keys of {}","typed":{:.0f},"run_time":{:.0f},"share_of_typed":{:.2f}}})"
             "\n",
             key_count, key_type.text(), typed_speed, rows_speed, rows_speed / typed_speed);
}

}  // namespace

int main(int argc, char** argv) {
  return weir::CommandLine{"table_bench", "Compares tables typed at run time with typed ones."}.run_tool(
      argc, argv, [] {
        for (const std::uint32_t keys : {10'000, 2'000'000}) {
          compare<std::int64_t>(DataType::bigint(), keys);
          compare<std::string>(DataType::string(), keys);
        }
      });
}
