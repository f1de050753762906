#pragma once

#include "core/src/column.hpp"
#include "formats/src/value_parser.hpp"

// C++ values as the cells of columns, and back.

namespace weir::detail {

/// A Decimal's in SQL, as Flink takes Java's BigDecimal.
inline constexpr int struct_decimal_scale = 18;

/// In a query, a time is a TIMESTAMP and anything may be NULL. What is stored says more: a time is an instant, and only
/// an optional may be NULL.
enum class TypeUse : std::uint8_t { query, storage };
DataType sql_type_of(const TypeInfo& type, TypeUse use = TypeUse::query);

/// Those of a struct or tuple. Any other type has the one field "value".
std::vector<FieldInfo> own_fields(const TypeInfo& type);

/// The column's type is `sql_type_of(type)`. Throws ValueError with a predicate.
void append_field(Column& column, const TypeInfo& type, const void* value);

/// One field of some records that lie side by side.
struct Strided {
  char* first;
  std::size_t stride;
  std::size_t count;

  char* operator[](std::size_t index) const { return first + index * stride; }
};

/// Reads cells of any type into C++ values. Between unlike types a value goes as its text would.
class StructFiller {
public:
  explicit StructFiller(const TextFormat& spelling);

  /// `value` is default-constructed. Throws ValueError with a predicate.
  void store(const Column& column, std::size_t row, const TypeInfo& type, void* value);
  /// The same for the rows from `first_row` on.
  void store_all(const Column& column, std::size_t first_row, const TypeInfo& type, Strided fields);
  void store_null(const TypeInfo& type, void* value) const;

private:
  void store_present(const Column& column, std::size_t row, const TypeInfo& type, void* value);
  bool store_time(const Column& column, std::size_t row, const TypeInfo& type, void* value) const;
  void store_fields(const Column& column, std::size_t row, const TypeInfo& type, void* value);
  void store_items(const Column& column, std::size_t row, const TypeInfo& type, void* value);

  /// Only text is spelled in the user's way.
  ValueParser texts_;
  ValueParser numbers_;
  TimeZone zone_;
  bool null_is_empty_string_;
  std::string text_;
};

}  // namespace weir::detail
