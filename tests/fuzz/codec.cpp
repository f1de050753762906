#include "weir/detail/codec.hpp"

#include <map>
#include <set>

#include "core/src/migration.hpp"
#include "target.hpp"
#include "weir/error.hpp"

namespace {

struct Item {
  std::string name;
  std::optional<weir::Timestamp> time;
  bool flag = false;
};
WEIR_RECORD(Item, name, time, flag);

struct Record {
  std::int16_t small = 0;
  double real = 0;
  std::vector<Item> items;
  std::map<std::string, std::set<std::int64_t>> groups;
  std::tuple<weir::None, weir::Number> parts;
};
WEIR_RECORD(Record, small, real, items, groups, parts);

}  // namespace

using namespace weir::detail;

/// An input is a saved shape, if its length is not zero, and then a value.
int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  auto bytes = text_of(data, size);
  Record record;
  try {
    std::string value;
    if (const auto shape = take_bytes(bytes, take_length(bytes)); shape.empty()) value = bytes;
    else Migration{shape, type_info<Record>(), "the record"}.apply(bytes, value);
    record = from_bytes<Record>(value);
  } catch (const weir::Error&) {
    return 0;
  }
  const auto written = to_bytes(record);
  require(to_bytes(from_bytes<Record>(written)) == written, "a record reads back as written");
  return 0;
}
