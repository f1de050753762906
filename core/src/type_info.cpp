#include "weir/detail/type_info.hpp"

#include <boost/core/demangle.hpp>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

void add_leaves(const LeafField& parent, std::vector<LeafField>& leaves) {
  if (parent.type->kind != Kind::record && parent.type->kind != Kind::tuple) {
    leaves.push_back({parent.path.empty() ? "value" : parent.path, parent.offset, parent.type});
    return;
  }
  std::size_t position = 0;
  for (const auto& field : parent.type->fields) {
    const std::string name = field.name.empty() ? std::to_string(position++) : std::string{field.name};
    add_leaves({parent.path.empty() ? name : parent.path + '.' + name, parent.offset + field.offset, field.type},
               leaves);
  }
}

}  // namespace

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

std::string name_of_type(const std::type_info& type) { return boost::core::demangle(type.name()); }

void warn_of_undescribed_fields(const TypeInfo& type) {
  if (type.incomplete != nullptr && !name_of_type(*type.incomplete).starts_with("weir::")) {
    warn_once(name_of_type(*type.incomplete) +
              " has a field that its WEIR_RECORD leaves out. Such a field is not saved, so every restore resets it. "
              "Add it to the description.");
  }
  if (type.element != nullptr) warn_of_undescribed_fields(*type.element);
  for (const FieldInfo& field : type.fields) warn_of_undescribed_fields(*field.type);
}

std::vector<LeafField> leaf_fields_of(const TypeInfo& type) {
  std::vector<LeafField> leaves;
  add_leaves({"", 0, &type}, leaves);
  return leaves;
}

}  // namespace weir::detail
