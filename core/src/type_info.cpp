#include "weir/detail/type_info.hpp"

#include "weir/error.hpp"

namespace weir::detail {
namespace {

void add_columns(const Column& parent, std::vector<Column>& columns) {
  if (parent.type->kind != Kind::record && parent.type->kind != Kind::tuple) {
    columns.push_back({parent.path.empty() ? "value" : parent.path, parent.offset, parent.type});
    return;
  }
  std::size_t position = 0;
  for (const auto& field : parent.type->fields) {
    const std::string name = field.name.empty() ? std::to_string(position++) : std::string{field.name};
    add_columns({parent.path.empty() ? name : parent.path + '.' + name, parent.offset + field.offset, field.type},
                columns);
  }
}

}  // namespace

void throw_damaged_bytes() { throw Error{"encoded data is damaged or of another type"}; }

std::int64_t load_integer(const TypeInfo& type, const void* value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, value, type.width);
  if (type.kind == Kind::unsigned_integer) return static_cast<std::int64_t>(bits);
  const int unused = 64 - 8 * type.width;
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

std::string_view enumerator_name(const TypeInfo& type, const void* value) {
  for (const auto& [name, number] : type.enumerators) {
    if (number == load_integer(type, value)) return name;
  }
  return {};
}

std::vector<Column> columns_of(const TypeInfo& type) {
  std::vector<Column> columns;
  add_columns({"", 0, &type}, columns);
  return columns;
}

}  // namespace weir::detail
