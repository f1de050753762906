#include "packed_keys.hpp"

#include "core/src/cell_codec.hpp"
#include "core/src/column_hash.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

/// Most names and ids fit, and a long key's pointer and size do.
constexpr std::size_t words_for_text = 4;

std::uint64_t head_of(Tag tag, std::uint32_t key_group, std::size_t size) {
  return tag | std::uint64_t{key_group} << 32 | std::uint64_t{size} << 48;
}

std::uint64_t head_of(std::uint64_t hash, std::size_t size) { return head_of(tag_of(hash), key_group_of(hash), size); }

bool is_whole_number(const DataType& type) {
  return type.layout() == Layout::fixed && type.id() != TypeId::float32 && type.id() != TypeId::float64;
}

bool holds_map(const DataType& type) {
  const bool map = type.id() == TypeId::map || type.id() == TypeId::multiset;
  return map || std::ranges::any_of(type.fields(), holds_map, &Field::type);
}

std::vector<Field> fields_of_key(const Schema& schema, std::span<const std::size_t> key) {
  std::vector<Field> fields;
  for (const std::size_t index : key) {
    const Field& field = schema.fields()[index];
    if (holds_map(field.type)) throw UsageError{quote(field.name) + " holds a map, which cannot be part of a key."};
    // State finds its key's parts by position, so a column may be renamed.
    fields.push_back({std::to_string(fields.size()), field.type});
  }
  return fields;
}

template <std::size_t Width>
void scatter(const char* values, char* keys, std::size_t stride, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) std::memcpy(keys + i * stride, values + i * Width, Width);
}

void scatter(std::size_t width, const char* values, char* keys, std::size_t stride, std::size_t count) {
  switch (width) {
    case 1: return scatter<1>(values, keys, stride, count);
    case 2: return scatter<2>(values, keys, stride, count);
    case 4: return scatter<4>(values, keys, stride, count);
    case 8: return scatter<8>(values, keys, stride, count);
    default: return scatter<16>(values, keys, stride, count);
  }
}

}  // namespace

std::size_t PackedKey::words_for(std::span<const Field> fields) {
  std::size_t bytes = head_bytes + (fields.empty() ? 1 : 0);
  for (const Field& field : fields) {
    const bool fixed = field.type.layout() == Layout::fixed || field.type.layout() == Layout::bits;
    const std::size_t value = fixed ? std::max<std::size_t>(field.type.width(), 1) : (words_for_text - 1) * 8;
    bytes += value + (field.type.nullable() ? 1 : 0);
  }
  return std::min((bytes + 7) / 8, most_words);
}

void PackedKey::pack(std::span<std::uint64_t> words, Tag tag, std::uint32_t key_group, std::string_view bytes) {
  if (head_bytes + bytes.size() <= words.size_bytes()) {
    words[0] = head_of(tag, key_group, bytes.size());
    bytes.copy(reinterpret_cast<char*>(words.data()) + head_bytes, bytes.size());
    return;
  }
  // Only a key of fixed size has fewer words, and that fits.
  if (words.size() < 3) throw_damaged_bytes();
  words[0] = head_of(tag, key_group, long_key);
  words[1] = std::bit_cast<std::uint64_t>(bytes.data());
  words[2] = bytes.size();
}

void PackedKey::unpack(std::span<Column> columns) const { decode_row(bytes(), columns); }

std::optional<std::span<const TextView>> short_texts_in(const Column& column, std::size_t from, std::size_t to) {
  if (column.layout() != Layout::text || column.may_have_nulls()) return std::nullopt;
  const auto views = column.values<TextView>().subspan(from, to - from);
  return std::ranges::all_of(views, [](const TextView& view) { return view.is_inline(); }) ? std::optional{views}
                                                                                           : std::nullopt;
}

PackedKeys::PackedKeys(const Schema& schema, std::vector<std::size_t> key)
    : key_{std::move(key)}, fields_{fields_of_key(schema, key_)}, words_per_key_{PackedKey::words_for(fields_)} {}

void PackedKeys::pack(std::span<const Column> columns, std::size_t from, std::size_t to) {
  hashes_.resize(to - from);
  hash_keys(columns, key_, from, hashes_);
  words_.assign(size() * words_per_key_, 0);
  long_keys_.clear();
  if (!pack_plain(columns, from) && !pack_short_texts(columns, from)) pack_any(columns, from);
}

void PackedKeys::take_key_groups(const PackedKeys& others, std::size_t first) {
  for (std::size_t i = 0; i < size(); ++i) {
    std::uint64_t& head = words_[i * words_per_key_];
    head = (head & ~head_of(0, UINT16_MAX, 0)) | head_of(0, others[first + i].key_group(), 0);
  }
}

/// A column at a time, if all keys have one size: that of whole numbers, none of them NULL.
bool PackedKeys::pack_plain(std::span<const Column> columns, std::size_t from) {
  std::size_t key_size = 0;
  for (const std::size_t index : key_) {
    const DataType& type = columns[index].type();
    if (!is_whole_number(type) || columns[index].may_have_nulls()) return false;
    key_size += type.width() + (type.nullable() ? 1 : 0);
  }
  const std::size_t stride = words_per_key_ * sizeof(std::uint64_t);
  if (key_.empty() || PackedKey::head_bytes + key_size > stride) return false;

  for (std::size_t i = 0; i < size(); ++i) words_[i * words_per_key_] = head_of(hashes_[i], key_size);
  char* part = reinterpret_cast<char*>(words_.data()) + PackedKey::head_bytes;
  for (const std::size_t index : key_) {
    const DataType& type = columns[index].type();
    if (type.nullable()) {
      for (std::size_t i = 0; i < size(); ++i) part[i * stride] = 1;
      ++part;
    }
    scatter(type.width(), columns[index].values<char>().data() + from * type.width(), part, stride, size());
    part += type.width();
  }
  return true;
}

/// By shifting words, if the key is one text that lies in its view and is not NULL. So most names and ids are.
bool PackedKeys::pack_short_texts(std::span<const Column> columns, std::size_t from) {
  const auto texts = key_.size() == 1 ? short_texts_in(columns[key_[0]], from, from + size()) : std::nullopt;
  if (!texts) return false;
  const std::span<const TextView> views = *texts;
  const bool nullable = columns[key_[0]].type().nullable();
  for (std::size_t i = 0; i < views.size(); ++i) {
    const auto [first, second] = std::bit_cast<std::array<std::uint64_t, 2>>(views[i]);
    const std::uint64_t length = first & UINT32_MAX;
    // The key's bytes: that it is not NULL, its length, and the text. The first of them ends the head's word.
    UInt128 bytes = UInt128{second} << 40 | first >> 32 << 8 | length;
    if (nullable) bytes = bytes << 8 | 1;
    std::uint64_t* const words = words_.data() + i * words_per_key_;
    words[0] = head_of(hashes_[i], length + (nullable ? 2 : 1)) | static_cast<std::uint64_t>(bytes) << 56;
    words[1] = static_cast<std::uint64_t>(bytes >> 8);
    words[2] = static_cast<std::uint64_t>(bytes >> 72);
  }
  return true;
}

/// A key of texts and whole numbers goes straight into its place, if it fits.
[[gnu::always_inline]] inline bool PackedKeys::pack_flat(std::span<const Column> columns, std::size_t row,
                                                         std::size_t index) {
  std::uint64_t* const words = words_.data() + index * words_per_key_;
  char* const start = reinterpret_cast<char*>(words) + PackedKey::head_bytes;
  // A text that fits has a length of one byte.
  std::size_t size = 0;
  for (const std::size_t part : key_) {
    const Column& column = columns[part];
    size += column.type().nullable() ? 1 : 0;
    if (!column.is_null(row)) size += column.layout() == Layout::text ? 1 + column.text(row).size() : column.width();
  }
  if (PackedKey::head_bytes + size > words_per_key_ * sizeof(std::uint64_t)) return false;
  words[0] = head_of(hashes_[index], size);
  char* end = start;
  for (const std::size_t part : key_) end = encode_flat_cell(end, columns[part], row);
  return true;
}

void PackedKeys::pack_any(std::span<const Column> columns, std::size_t from) {
  const bool flat = !key_.empty() && std::ranges::all_of(fields_, [](const Field& field) {
    return field.type.layout() == Layout::text || is_whole_number(field.type);
  });
  std::string bytes;
  for (std::size_t i = 0; i < size(); ++i) {
    if (flat && pack_flat(columns, from + i, i)) continue;
    bytes.clear();
    for (const std::size_t index : key_) encode_key_cell(bytes, columns[index], from + i);
    if (key_.empty()) bytes.push_back(0);
    const std::span words{words_.data() + i * words_per_key_, words_per_key_};
    const bool fits = PackedKey::head_bytes + bytes.size() <= words.size_bytes();
    PackedKey::pack(words, tag_of(hashes_[i]), key_group_of(hashes_[i]), fits ? bytes : long_keys_.emplace_back(bytes));
  }
}

}  // namespace weir::detail
