#pragma once

#include <deque>

#include "column.hpp"
#include "weir/detail/type_info.hpp"

// One SQL value as state holds it: in the encoding of the like C++ value (codec.hpp). So checkpoints describe, migrate
// and show rows typed at run time as they do structs.
namespace weir::detail {

/// Floats that are equal in SQL have the same bytes: there is one zero and one NaN.
void encode_key_cell(std::string& out, const Column& column, std::size_t row);
void encode_cell(std::string& out, const Column& column, std::size_t row);
/// Takes one value from `in`, and appends it to the column.
void decode_cell(std::string_view& in, Column& column);

/// The same for one value of each column. The first replaces what `out` holds.
void encode_row(std::string& out, std::span<const Column> columns, std::size_t row);
void decode_row(std::string_view in, std::span<Column> columns);

/// For a column of fixed width or of text: a bound on what the next function writes.
inline std::size_t most_flat_bytes(const Column& column, std::size_t row) {
  constexpr std::size_t widest = 1 + sizeof(Int128);
  return widest + (column.layout() == Layout::text ? static_cast<std::size_t>(column.values<TextView>()[row].size) : 0);
}

/// `encode_cell` into memory that has room. Returns where it ends.
[[gnu::always_inline]] inline char* encode_flat_cell(char* out, const Column& column, std::size_t row) {
  const bool null = column.is_null(row);
  if (column.type().nullable()) *out++ = null ? 0 : 1;
  if (null) return out;
  if (column.layout() == Layout::text) {
    const std::string_view text = column.text(row);
    std::size_t length = text.size();
    for (; length >= 0x80; length >>= 7) *out++ = static_cast<char>(length | 0x80);
    *out++ = static_cast<char>(length);
    return std::ranges::copy(text, out).out;
  }
  const char* const value = column.values<char>().data() + row * column.width();
  if (column.width() == sizeof(std::int64_t)) std::memcpy(out, value, sizeof(std::int64_t));
  else std::memcpy(out, value, column.width());
  return out + column.width();
}

/// Describes a row of such values, for checkpoints. A field's name there includes its SQL type, since the bytes of a
/// DECIMAL or a TIMESTAMP mean something else under another scale.
class RowTypeInfo {
public:
  explicit RowTypeInfo(std::span<const Field> fields) : row_{&describe_fields(fields)} {}
  RowTypeInfo(const RowTypeInfo&) = delete;
  RowTypeInfo& operator=(const RowTypeInfo&) = delete;

  const TypeInfo& get() const { return *row_; }

private:
  const TypeInfo& describe(const DataType& type);
  const TypeInfo& describe_fields(std::span<const Field> fields);
  const TypeInfo& repeated(Kind kind, const TypeInfo& element);

  std::deque<TypeInfo> types_;
  std::deque<std::string> names_;
  const TypeInfo* row_;
};

}  // namespace weir::detail
