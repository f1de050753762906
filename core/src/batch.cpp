#include "weir/detail/batch.hpp"

#include <algorithm>

#include "column_batch.hpp"
#include "places.hpp"
#include "shape.hpp"

namespace weir::detail {
namespace {

template <class T>
void regrow(std::unique_ptr<T[]>& array, std::size_t used, std::size_t capacity) {
  auto grown = std::make_unique_for_overwrite<T[]>(capacity);
  std::copy_n(array.get(), used, grown.get());
  array = std::move(grown);
}

template <class T>
void put_array(std::string& out, const T* first, std::size_t count) {
  out.append(reinterpret_cast<const char*>(first), count * sizeof(T));
}

template <class T>
void take_array(std::string_view& in, T* first, std::size_t count) {
  std::ranges::copy(take_bytes(in, count * sizeof(T)), reinterpret_cast<char*>(first));
}

}  // namespace

BatchPtr RecordType::make_batch() const { return schema ? std::make_unique<ColumnBatch>(schema) : new_batch(); }

bool RecordType::same_as(const RecordType& other) const {
  return schema && other.schema ? *schema == *other.schema : new_batch == other.new_batch;
}

std::string RecordType::text() const {
  if (schema) return schema->text();
  return encodable() ? shape_text(saved_shape_of(*info)) : "?";
}

Batch::Batch() = default;
Batch::~Batch() = default;

void Batch::clear() {
  truncate(0);
  marks_.clear();
  if (places_) places_->clear();
}

Places& Batch::make_places() {
  if (!places_) places_ = std::make_unique<Places>();
  return *places_;
}

void Batch::copy_places(std::size_t at, const Batch& source, std::size_t from, std::size_t to) {
  if (!source.places_) return;
  for (to = std::min(to, source.places_->size()); from < to; ++from, ++at) {
    const PlaceView place = (*source.places_)[from];
    if (place.is_set()) make_places().put(at, place);
  }
}

void Batch::grow_times_and_tags(std::size_t capacity) {
  regrow(times_, size_, capacity);
  regrow(tags_, size_, capacity);
  capacity_ = static_cast<std::uint32_t>(capacity);
}

void Batch::swap_times_and_tags(Batch& other) {
  std::swap(times_, other.times_);
  std::swap(tags_, other.tags_);
  std::swap(size_, other.size_);
  std::swap(capacity_, other.capacity_);
}

void Batch::encode(std::string& out, Tags with_tags, std::size_t first_record, std::size_t first_mark) const {
  const std::size_t count = size_ - first_record;
  put_length(out, count);
  encode_values(out, first_record);
  put_array(out, times() + first_record, count);
  const bool keyed = with_tags == Tags::keep;
  detail::encode(out, keyed);
  if (keyed) put_array(out, tags() + first_record, count);
  std::vector<Mark> rest{marks_.begin() + static_cast<std::ptrdiff_t>(first_mark), marks_.end()};
  for (auto& mark : rest) mark.position -= static_cast<std::uint32_t>(first_record);
  detail::encode(out, rest);
  if (places_ && !places_->empty()) places_->encode(out, first_record);
}

void Batch::decode(std::string_view in) {
  const std::size_t count = take_count(in);
  decode_values(in, count);
  if (size_ != count) throw_damaged_bytes();
  take_array(in, times(), count);
  bool keyed = false;
  detail::decode(in, keyed);
  if (keyed) take_array(in, tags(), count);
  detail::decode(in, marks_);
  if (!in.empty()) make_places().decode(in, count);
  if (!std::ranges::is_sorted(marks_, {}, &Mark::position) || (!marks_.empty() && marks_.back().position > count))
    throw_damaged_bytes();
}

}  // namespace weir::detail
