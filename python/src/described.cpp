#include "described.hpp"

#include <simdjson.h>

#include "formats/src/dynamic_formats.hpp"

namespace weir::detail::python {
namespace {

void add_described_fields(Dynamic& out, const TypeInfo& type, const void* value) {
  for (const FieldInfo& field : type.fields) {
    if (!field.name.empty()) out.add_text(field.name);
    add_described(out, *field.type, static_cast<const char*>(value) + field.offset);
  }
}

}  // namespace

void add_described(Dynamic& out, const TypeInfo& type, const void* value) {
  if (&type == &type_info<DynamicRow>()) return out.add(static_cast<const DynamicRow*>(value)->record.view());
  switch (type.kind) {
    case Kind::dynamic: return out.add(static_cast<const Dynamic*>(value)->view());
    case Kind::boolean: return out.add_boolean(*static_cast<const bool*>(value));
    case Kind::floating: return out.add_real(*static_cast<const double*>(value));
    case Kind::time: return out.add_millis(load_integer(type, value));
    case Kind::duration: return out.add_integer(load_integer(type, value) * micros_per_milli, DynamicType::duration);
    case Kind::signed_integer:
    case Kind::unsigned_integer:
      return type.enumerators.empty() ? out.add_integer(load_integer(type, value))
                                      : out.add_text(enumerator_name(type, value));
    case Kind::text: {
      const auto& text = *static_cast<const std::string*>(value);
      return out.add_text(text, simdjson::validate_utf8(text) ? DynamicType::text : DynamicType::bytes);
    }
    case Kind::optional: {
      const std::size_t before = out.bytes.size();
      type.each(value, [&](const void* inner) { add_described(out, *type.element, inner); });
      if (out.bytes.size() == before) out.add_none();
      return;
    }
    case Kind::list:
    case Kind::map: {
      const bool is_map = type.kind == Kind::map;
      const std::size_t opened = out.open(is_map ? DynamicType::map : DynamicType::list);
      type.each(value,
                [&](const void* item) { (is_map ? add_described_fields : add_described)(out, *type.element, item); });
      return out.close(opened);
    }
    default: {
      const std::size_t opened = out.open(type.kind == Kind::tuple ? DynamicType::tuple : DynamicType::map);
      add_described_fields(out, type, value);
      return out.close(opened);
    }
  }
}

}  // namespace weir::detail::python
