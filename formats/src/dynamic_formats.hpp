#pragma once

#include <map>

#include "core/src/dynamic.hpp"
#include "format.hpp"
#include "value_parser.hpp"

// Reads records whose fields nobody has declared. Each value gets the type that its own spelling shows.
namespace weir::detail {

/// A record with what a keyed step needs of it. A part that nothing uses stays empty.
struct DynamicRow {
  Dynamic key;
  /// What is aggregated.
  Dynamic value;
  Dynamic record;
  /// From a source, its timestamp. On the way to a session window, its gap.
  Millis time = 0;
};
WEIR_RECORD(DynamicRow, key, value, record, time);

/// What a source puts into its DynamicRows.
struct DynamicReading {
  /// The fields that go into those parts. Empty means none.
  std::string time;
  std::string key;
  std::string value;
  bool whole_record = true;
  /// Fields that are read as this type, and are none where a record lacks them.
  std::map<std::string, DynamicType, std::less<>> types;

  /// The type that a field is read as, unless its spelling decides. An event time that is text becomes an instant.
  std::optional<DynamicType> type_of(std::string_view field, bool is_number) const;
};

RecordType record_type(DynamicReading reading);

/// Reads `text` as that type, or as none if it spells that. Throws ValueError with a predicate.
void add_parsed(Dynamic& out, std::string_view text, DynamicType type, const ValueParser& parser,
                const TextFormat& spelling);

std::unique_ptr<Decoder> make_dynamic_json_decoder(const RecordType& type, const TextFormat& spelling, char newline);
std::vector<WantedColumn> wanted_dynamic_columns(const DynamicReading& reading);
std::unique_ptr<Decoder> make_dynamic_csv_decoder(const CsvHeader& header, const RecordType& type,
                                                  const TextFormat& spelling);

}  // namespace weir::detail
