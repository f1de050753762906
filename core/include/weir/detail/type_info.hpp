#pragma once

#include <typeinfo>
#include <vector>

#include "weir/detail/codec.hpp"
#include "weir/detail/function_ref.hpp"

namespace weir::detail {

/// Checkpoints hold these numbers: add at the end only.
enum class Kind : std::uint8_t {
  boolean,
  signed_integer,
  unsigned_integer,
  floating,
  text,
  time,
  duration,
  optional,
  list,
  map,
  tuple,
  record,
  number,
  json,
  decimal,
  exact_number,
  /// In a saved shape only: one named value of an enum.
  enumerator,
  /// The part of a long list that is in its key's slot: a list of the last items, and how many come before them.
  paged,
  exact_sum,
  dynamic,
};

struct TypeInfo;
struct ExactNumber;

struct FieldInfo {
  std::string_view name;
  std::size_t offset;
  const TypeInfo* type;
};

/// A type's description at run time. Formats walk it, so they are compiled once and not per record type.
struct TypeInfo {
  Kind kind{};
  std::uint8_t width = 0;
  std::size_t size = 0;
  /// Its bytes in memory are its encoding, and any bytes are a value, so a column of it is copied in one piece.
  bool plain = false;
  std::vector<FieldInfo> fields;
  std::vector<std::pair<std::string_view, std::int64_t>> enumerators;
  std::string default_bytes;
  /// Set for a struct with fields that its description leaves out.
  const std::type_info* incomplete = nullptr;

  // For optionals, lists and maps.
  const TypeInfo* element = nullptr;
  void (*add)(void* container, FunctionRef<void(void*)> fill) = nullptr;
  void (*each)(const void* container, FunctionRef<void(const void*)> visit) = nullptr;
};

template <class T>
const TypeInfo& type_info();

template <class T>
constexpr Kind kind_of() {
  if constexpr (std::same_as<T, bool>) return Kind::boolean;
  else if constexpr (std::is_enum_v<T>) return kind_of<std::underlying_type_t<T>>();
  else if constexpr (std::is_integral_v<T>) return std::is_signed_v<T> ? Kind::signed_integer : Kind::unsigned_integer;
  else if constexpr (std::is_floating_point_v<T>) return Kind::floating;
  else if constexpr (Text<T>) return Kind::text;
  else if constexpr (std::same_as<T, Timestamp>) return Kind::time;
  else if constexpr (std::same_as<T, Duration>) return Kind::duration;
  else if constexpr (std::same_as<T, Number>) return Kind::number;
  else if constexpr (std::same_as<T, Json>) return Kind::json;
  else if constexpr (std::same_as<T, Decimal>) return Kind::decimal;
  else if constexpr (std::same_as<T, ExactNumber>) return Kind::exact_number;
  else if constexpr (Optional<T>) return Kind::optional;
  else if constexpr (Container<T>) return Map<T> ? Kind::map : Kind::list;
  else if constexpr (requires { T::is_paged_list; }) return Kind::paged;
  else if constexpr (requires { T::is_exact_sum; }) return Kind::exact_sum;
  else if constexpr (requires { T::is_dynamic; }) return Kind::dynamic;
  else return Described<T> ? Kind::record : Kind::tuple;
}

template <class T>
[[gnu::cold]] TypeInfo describe_type() {
  TypeInfo info;
  info.kind = kind_of<T>();
  info.size = sizeof(T);
  if constexpr (Scalar<T>) {
    info.width = sizeof(T);
    info.plain = !std::same_as<T, bool>;
    if constexpr (boost::describe::has_describe_enumerators<T>::value) {
      boost::mp11::mp_for_each<boost::describe::describe_enumerators<T>>(
          [&](auto item) { info.enumerators.emplace_back(item.name, static_cast<std::int64_t>(item.value)); });
    }
  } else if constexpr (Optional<T> || Container<T>) {
    info.element = &type_info<Element<T>>();
    info.add = [](void* container, FunctionRef<void(void*)> fill) {
      auto& target = *static_cast<T*>(container);
      Element<T> element{};
      fill(&element);
      if constexpr (Optional<T>) target = std::move(element);
      else target.insert(target.end(), std::move(element));
    };
    info.each = [](const void* container, FunctionRef<void(const void*)> visit) {
      const auto& source = *static_cast<const T*>(container);
      if constexpr (Optional<T>) {
        if (source) visit(&*source);
      } else {
        for (const auto& stored : source) {
          const Element<T>& element = stored;  // Converts a map's pair<const K, V>.
          visit(&element);
        }
      }
    };
  } else if constexpr (Composite<T>) {
    if constexpr (has_undescribed_fields<T>()) info.incomplete = &typeid(T);
    const T sample{};
    encode(info.default_bytes, sample);
    for_each_field(sample, [&]<class Field>(const char* name, const Field& field) {
      const auto offset = reinterpret_cast<const char*>(&field) - reinterpret_cast<const char*>(&sample);
      info.fields.push_back({name, static_cast<std::size_t>(offset), &type_info<Field>()});
    });
    std::size_t end = 0;
    for (const auto& field : info.fields)
      end = field.type->plain && field.offset == end ? end + field.type->size : SIZE_MAX;
    info.plain = std::is_trivially_copyable_v<T> && end == sizeof(T);
  }
  return info;
}

template <class T>
const TypeInfo& type_info() {
  require_description<T>();
  static const TypeInfo info = [] {
    if constexpr (Encodable<T>) return describe_type<T>();
    else return TypeInfo{};
  }();
  return info;
}

/// Reads an integer, enum, time or duration. An unsigned 64-bit value comes back in two's complement.
std::int64_t load_integer(const TypeInfo& type, const void* value);

/// The name of an enum's value; empty if it has none.
std::string_view enumerator_name(const TypeInfo& type, const void* value);

/// Warns, once for each, of the structs within `type` whose undescribed fields a restore would reset.
void warn_of_undescribed_fields(const TypeInfo& type);
/// As the source spells it.
std::string name_of_type(const std::type_info& type);

/// A value that is not a record or tuple, found by following fields from the top.
struct LeafField {
  std::string path;  ///< Such as "window.start".
  std::size_t offset;
  const TypeInfo* type;
};

/// A type laid flat, as a CSV file or a database table holds it. One without fields has the single leaf "value".
std::vector<LeafField> leaf_fields_of(const TypeInfo& type);

}  // namespace weir::detail
