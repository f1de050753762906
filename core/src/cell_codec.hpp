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
