#include "dynamic_formats.hpp"

#include "json_text.hpp"
#include "text.hpp"
#include "weir/error.hpp"

namespace weir::detail {

std::optional<DynamicType> DynamicReading::type_of(std::string_view field, bool is_number) const {
  if (const auto declared = types.find(field); declared != types.end()) return declared->second;
  if (!is_number && !time.empty() && same_name(field, time)) return DynamicType::instant;
  return std::nullopt;
}

RecordType record_type(DynamicReading reading) {
  RecordType type = record_type<DynamicRow>();
  type.reading = std::make_shared<const DynamicReading>(std::move(reading));
  return type;
}

void add_parsed(Dynamic& out, std::string_view text, DynamicType type, const ValueParser& parser,
                const TextFormat& spelling) {
  if (std::ranges::count(spelling.nulls, text) > 0 || (type != DynamicType::text && spells_null(text)))
    return out.add_none();
  switch (type) {
    case DynamicType::text: return out.add_text(text);
    case DynamicType::yes: return out.add_boolean(parse_boolean(text));
    case DynamicType::real: return out.add_real(parser.parse_number(text).real);
    case DynamicType::integer: {
      std::int64_t number = 0;
      parser.parse(text, type_info<std::int64_t>(), &number);
      return out.add_integer(number);
    }
    case DynamicType::decimal: {
      const std::string plain = parser.plain_spelling(text);
      return out.add_text(is_json_number(plain) ? plain : Decimal{plain}.to_string(), type);
    }
    default: {
      const auto [whole_millis, rest] = parser.parse_precise_time(text);
      if (type == DynamicType::date)
        return out.add_integer(std::chrono::floor<std::chrono::days>(Duration{whole_millis}).count(), type);
      if (rest == 0) return out.add_millis(whole_millis);
      out.add_integer(whole_millis * micros_per_milli + rest / (nanos_per_milli / micros_per_milli), type);
    }
  }
}

}  // namespace weir::detail
