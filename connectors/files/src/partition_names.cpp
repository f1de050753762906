#include "partition_names.hpp"

#include <fmt/format.h>

#include "io/src/address.hpp"

namespace weir::detail {

void append_escaped(std::string& folder, std::string_view text, std::string_view null_name) {
  constexpr std::string_view special = "\"#%'*/:=?\\\x7f{}[]^";
  bool reads_as_null = text == null_name || text == hive_null_name || text == flink_null_name || text == "NULL";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::exchange(reads_as_null, false) || byte < ' ' || special.find(c) != std::string_view::npos)
      folder += fmt::format("%{:02X}", byte);
    else folder += c;
  }
}

std::vector<PartitionValue> partition_values_in(std::string_view path, std::string_view null_name) {
  std::vector<PartitionValue> values;
  for (auto slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/')) {
    const std::string_view folder = path.substr(0, slash);
    path.remove_prefix(slash + 1);
    const auto equals = folder.find('=');
    if (equals == 0 || equals == std::string_view::npos) continue;
    const std::string_view text = folder.substr(equals + 1);
    PartitionValue found{percent_decoded(folder.substr(0, equals))};
    if (text != null_name && text != hive_null_name) found.value = percent_decoded(text);
    std::erase_if(values, [&](const PartitionValue& outer) { return outer.column == found.column; });
    values.push_back(std::move(found));
  }
  return values;
}

}  // namespace weir::detail
