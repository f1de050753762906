#include "weir/detail/batch.hpp"

#include <algorithm>

#include "weir/detail/migration.hpp"

namespace weir::detail {
namespace {

template <class T>
void regrow(std::unique_ptr<T[]>& column, std::size_t used, std::size_t capacity) {
  auto grown = std::make_unique_for_overwrite<T[]>(capacity);
  std::copy_n(column.get(), used, grown.get());
  column = std::move(grown);
}

template <class T>
void put_column(std::string& out, const T* first, std::size_t count) {
  out.append(reinterpret_cast<const char*>(first), count * sizeof(T));
}

template <class T>
void take_column(std::string_view& in, T* first, std::size_t count) {
  std::ranges::copy(take_bytes(in, count * sizeof(T)), reinterpret_cast<char*>(first));
}

}  // namespace

std::string RecordType::text() const { return encodable() ? schema_text(schema_of(*info)) : "?"; }

void Batch::grow_columns(std::size_t capacity) {
  regrow(times_, size_, capacity);
  regrow(tags_, size_, capacity);
  capacity_ = static_cast<std::uint32_t>(capacity);
}

void Batch::swap_columns(Batch& other) {
  std::swap(times_, other.times_);
  std::swap(tags_, other.tags_);
  std::swap(size_, other.size_);
  std::swap(capacity_, other.capacity_);
}

void Batch::encode(std::string& out, bool keyed, std::size_t first_record, std::size_t first_mark) const {
  const std::size_t count = size_ - first_record;
  put_length(out, count);
  encode_values(out, first_record);
  put_column(out, times() + first_record, count);
  detail::encode(out, keyed);
  if (keyed) put_column(out, tags() + first_record, count);
  std::vector<Mark> rest{marks_.begin() + static_cast<std::ptrdiff_t>(first_mark), marks_.end()};
  for (auto& mark : rest) mark.position -= static_cast<std::uint32_t>(first_record);
  detail::encode(out, rest);
}

void Batch::decode(std::string_view in) {
  const std::size_t count = take_count(in);
  decode_values(in, count);
  if (size_ != count) throw_damaged_bytes();
  take_column(in, times(), count);
  bool keyed = false;
  detail::decode(in, keyed);
  if (keyed) take_column(in, tags(), count);
  marks_ = from_bytes<std::vector<Mark>>(in);
  if (!std::ranges::is_sorted(marks_, {}, &Mark::position) || (!marks_.empty() && marks_.back().position > count))
    throw_damaged_bytes();
}

}  // namespace weir::detail
