#include "column_hash.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "weir/detail/key.hpp"

namespace weir::detail {
namespace {

using Hashes = std::span<std::uint64_t>;

void hash_column(const Column& column, std::size_t first_row, Hashes hashes);

template <class T>
std::uint64_t hash_fixed(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    constexpr std::uint64_t usual_nan = 0x7ff8'0000'0000'0000;
    if (std::isnan(value)) return mix(usual_nan);
    return value == 0 ? 0 : mix(std::bit_cast<std::uint64_t>(double{value}));
  } else if constexpr (std::same_as<T, Int128>) {
    return mix(static_cast<std::uint64_t>(value) ^ mix(static_cast<std::uint64_t>(value >> 64)));
  } else {
    return hash_key(value);
  }
}

template <class T>
void hash_each(const Column& column, std::size_t first_row, Hashes hashes) {
  std::ranges::transform(column.values<T>().subspan(first_row, hashes.size()), hashes.begin(),
                         [](T value) { return hash_fixed(value); });
}

void hash_fixed_column(const Column& column, std::size_t first_row, Hashes hashes) {
  if (column.type().id() == TypeId::float32) return hash_each<float>(column, first_row, hashes);
  if (column.type().id() == TypeId::float64) return hash_each<double>(column, first_row, hashes);
  switch (column.type().width()) {
    case 1: return hash_each<std::int8_t>(column, first_row, hashes);
    case 2: return hash_each<std::int16_t>(column, first_row, hashes);
    case 4: return hash_each<std::int32_t>(column, first_row, hashes);
    case 8: return hash_each<std::int64_t>(column, first_row, hashes);
    default: return hash_each<Int128>(column, first_row, hashes);
  }
}

/// Takes `column` into the hashes of a tuple's earlier fields.
void hash_next_field(const Column& column, std::size_t first_row, Hashes hashes) {
  std::array<std::uint64_t, 256> of_field;
  for (std::size_t done = 0; done < hashes.size(); done += of_field.size()) {
    const std::size_t count = std::min(of_field.size(), hashes.size() - done);
    hash_column(column, first_row + done, {of_field.data(), count});
    for (std::size_t i = 0; i < count; ++i) hashes[done + i] = mix(hashes[done + i] + 1) ^ of_field[i];
  }
}

void hash_children(const Column& column, std::size_t first_row, Hashes hashes) {
  std::ranges::fill(hashes, 0);
  for (const Column& child : column.children()) hash_next_field(child, first_row, hashes);
}

void hash_lists(const Column& column, std::size_t first_row, Hashes hashes) {
  const Column::Items all = column.items(first_row, first_row + hashes.size());
  std::vector<std::uint64_t> of_items(all.size());
  hash_children(column, all.from, of_items);
  const bool ordered = column.type().id() == TypeId::array;
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    const Column::Items list = column.items(first_row + i);
    std::uint64_t hash = list.size();
    for (const std::uint64_t item : std::span{of_items}.subspan(list.from - all.from, list.size()))
      hash = ordered ? mix(hash + 1) ^ item : hash + mix(item);
    hashes[i] = hash;
  }
}

void hash_column(const Column& column, std::size_t first_row, Hashes hashes) {
  switch (column.layout()) {
    case Layout::none: break;
    case Layout::bits:
      for (std::size_t i = 0; i < hashes.size(); ++i) hashes[i] = hash_key(column.boolean(first_row + i));
      break;
    case Layout::fixed: hash_fixed_column(column, first_row, hashes); break;
    case Layout::text:
      for (std::size_t i = 0; i < hashes.size(); ++i) hashes[i] = hash_bytes(column.text(first_row + i));
      break;
    case Layout::list: hash_lists(column, first_row, hashes); break;
    case Layout::fields: hash_children(column, first_row, hashes);
  }
  if (!column.type().nullable()) return;
  for (std::size_t i = 0; i < hashes.size(); ++i) hashes[i] = column.is_null(first_row + i) ? 0 : mix(hashes[i] + 1);
}

}  // namespace

void hash_keys(std::span<const Column> columns, std::span<const std::size_t> key, std::size_t first_row,
               std::span<std::uint64_t> hashes) {
  if (key.size() == 1) return hash_column(columns[key[0]], first_row, hashes);
  std::ranges::fill(hashes, 0);
  for (const std::size_t index : key) hash_next_field(columns[index], first_row, hashes);
}

}  // namespace weir::detail
