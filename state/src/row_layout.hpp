#pragma once

#include "core/src/column.hpp"
#include "core/src/shape.hpp"

namespace weir::detail {

/// Where the values of a row typed at run time lie in a table's slot. A new row has NULL in each field that allows it,
/// and else zero or an empty value.
class RowLayout {
public:
  /// One field. A number or time is stored as in a Column, a boolean as a `bool`, and text as a `std::string`. A nested
  /// value is a `std::string` with its encoding.
  struct Cell {
    std::size_t offset = 0;
    /// Of a `bool` that is false for NULL. Unset if the field is not nullable.
    std::optional<std::size_t> present_offset;
    Layout layout{};
    /// Zero for a string.
    std::size_t width = 0;

    template <class T>
    T& in(std::byte* row) const {
      return *std::launder(reinterpret_cast<T*>(row + offset));
    }
    bool is_null(const std::byte* row) const { return present_offset && row[*present_offset] == std::byte{0}; }
    void set_null(std::byte* row, bool null) const {
      if (present_offset) row[*present_offset] = static_cast<std::byte>(!null);
    }
  };

  explicit RowLayout(std::span<const Field> fields);

  const Cell& operator[](std::size_t field) const { return cells_[field]; }
  const Cell& last() const { return cells_.back(); }
  std::size_t size() const { return size_; }
  std::size_t alignment() const { return alignment_; }
  bool has_strings() const { return !strings_.empty(); }

  /// Copy a value between a row and a column of its type.
  void assign(std::byte* row, std::size_t field, const Column& column, std::size_t index) const;
  void append_to(Column& column, const std::byte* row, std::size_t field) const;

  void construct(std::byte* row) const;
  void destroy(std::byte* row) const;
  /// For a row whose bytes have just been copied `to` their new place.
  void finish_move(std::byte* from, std::byte* to) const;
  std::size_t heap_bytes(const std::byte* row) const;

  void encode(std::string& out, const std::byte* row) const;
  /// Into a row that is constructed.
  void decode(std::string_view in, std::byte* row) const;

private:
  void encode_field(std::string& out, const std::byte* row, std::size_t field) const;
  void decode_field(std::string_view& in, std::byte* row, std::size_t field) const;

  std::vector<Cell> cells_;
  /// How each field is encoded.
  std::vector<Shape> shapes_;
  /// The encoding of each field in a new row.
  std::vector<std::string> blanks_;
  std::vector<std::size_t> strings_;
  std::size_t size_ = 0;
  std::size_t alignment_ = alignof(std::uint64_t);
};

}  // namespace weir::detail
