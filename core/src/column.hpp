#pragma once

#include "schema.hpp"
#include "text_view.hpp"

namespace weir::detail {

/// The values of one SQL type, one for each row, in Arrow's layout. For one thread at a time.
///
/// A caller uses only the functions for its type's layout; nothing checks that per value. A NULL's place holds some
/// value that is safe to read, so a loop may compute on every row and look at the validity afterwards.
class Column {
public:
  /// What a column is made of. Each layout leaves empty the parts that it does not use.
  struct Parts {
    std::size_t size = 0;
    /// A zero for each NULL. It may be empty instead if there is none.
    Bitmap validity;
    Bitmap booleans;
    /// Fixed-width values, or `TextView`s, or a list's `size + 1` offsets of 32 bits, from 0 to its children's size.
    ColumnBuffer values;
    TextBlocks blocks;
    /// One for each of the type's fields.
    std::vector<Column> children;
  };

  /// The rows [from, to) of a list's children.
  struct Items {
    std::size_t from = 0;
    std::size_t to = 0;
    std::size_t size() const { return to - from; }
  };

  explicit Column(DataType type);
  Column(DataType type, Parts parts);

  /// Another column with the same values, in the same memory. Neither sees what is done to the other afterwards.
  Column share();

  const DataType& type() const { return type_; }
  Layout layout() const { return layout_; }
  /// As the type's.
  std::size_t width() const { return width_; }
  const Parts& parts() const { return parts_; }
  Parts take_parts() && { return std::move(parts_); }
  std::size_t size() const { return parts_.size; }

  // Reading.

  bool may_have_nulls() const { return !parts_.validity.empty(); }
  bool is_null(std::size_t row) const { return may_have_nulls() && !parts_.validity[row]; }
  bool boolean(std::size_t row) const { return parts_.booleans[row]; }
  template <class T>
  std::span<const T> values() const {
    return parts_.values.as<T>();
  }
  /// A value of any type that is a whole number of up to 64 bits: an integer, date, time or interval.
  std::int64_t integer(std::size_t row) const;
  /// Valid until the column changes.
  std::string_view text(std::size_t row) const { return parts_.blocks.text_of(values<TextView>()[row]); }
  Items items(std::size_t row) const { return items(row, row + 1); }
  /// Those of all the lists [from, to).
  Items items(std::size_t from, std::size_t to) const {
    const auto offsets = values<std::int32_t>();
    return {static_cast<std::size_t>(offsets[from]), static_cast<std::size_t>(offsets[to])};
  }
  std::span<const Column> children() const { return parts_.children; }
  /// About how much memory the rows [from, to) take, with their text and items.
  std::size_t bytes_of(std::size_t from, std::size_t to) const;

  // Adding values.

  /// The type must be nullable.
  void append_null();
  /// Adds NULLs until it has so many values.
  void pad_with_nulls(std::size_t size) {
    if (size > parts_.size) append_nulls(size - parts_.size);
  }
  void append_boolean(bool value) {
    parts_.booleans.push(value);
    count_value();
  }
  /// Appends `value(0)` to `value(count - 1)`.
  template <class Value>
  [[gnu::always_inline]] void append_booleans(std::size_t count, Value value) {
    parts_.booleans.push_each(count, value);
    count_values(count);
  }
  /// `T` is what `TypeId` gives for the type.
  template <class T>
  void append(T value) {
    *parts_.values.extend<T>(1) = value;
    count_value();
  }
  /// Adds `count` values that are not NULL, for the caller to set.
  template <class T>
  std::span<T> extend(std::size_t count) {
    T* const first = parts_.values.extend<T>(count);
    count_values(count);
    return {first, count};
  }
  /// The counterpart of `integer`. The value must fit the type.
  void append_integer(std::int64_t value);
  void append_text(std::string_view text) { append(parts_.blocks.copy(text)); }
  /// Without a copy, for a text that lies in `block`.
  void append_text(std::string_view text, const TextBlock& block) { append(parts_.blocks.refer(text, block)); }

  /// A nested value is added by adding to the children, and then calling one of the two below.
  Column& child(std::size_t index) { return parts_.children[index]; }
  std::span<Column> children() { return parts_.children; }
  /// Ends an ARRAY, MAP or MULTISET with what its children gained since the last. Throws Error at 2^31 items in all.
  void finish_list();
  /// Ends a ROW, each of whose children gained one value.
  void finish_row() { count_value(); }

  // Filling in NULLs, which is cheaper than adding values one by one.

  /// Valid until rows are added or removed.
  struct Cells {
    /// Or the bits of booleans.
    char* values = nullptr;
    char* validity = nullptr;

    void set_present(std::size_t row) const { Bitmap::set_bit(validity, row); }
    template <class T>
    void set(std::size_t row, T value) const {
      std::memcpy(values + row * sizeof(T), &value, sizeof(T));
      set_present(row);
    }
  };
  /// Only for a column that has NULLs.
  Cells cells();
  /// A view of a copy, to be put into a cell.
  TextView keep_text(std::string_view text) { return parts_.blocks.copy(text); }
  /// Lets loops over it and its children skip the checks for NULL, where none is left.
  void drop_needless_validity();

  // Adding another column's values. It has the same type, and its long strings are shared.

  void append_range(const Column& source, std::size_t from, std::size_t to);
  /// Any rows, in any order.
  void append_rows(const Column& source, std::span<const std::uint32_t> rows);

  void reserve(std::size_t rows);
  /// Also drops a nested value that was begun and not finished.
  void truncate(std::size_t size);

private:
  void count_value() {
    if (may_have_nulls()) parts_.validity.push(true);
    ++parts_.size;
  }
  void count_values(std::size_t count);
  /// Makes the validity as long as the column, so that bits can be added to it.
  Bitmap& full_validity();
  /// Adds zero, the empty string or the like, and leaves the size and the validity to the caller.
  void append_filler();
  void append_nulls(std::size_t count);
  void append_offset(std::size_t offset);
  /// The last so many views are those of `source`.
  void adopt_views(const Column& source, std::size_t count);

  DataType type_;
  Layout layout_;
  std::uint8_t width_;
  Parts parts_;
};

}  // namespace weir::detail
