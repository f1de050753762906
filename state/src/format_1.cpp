#include "format_1.hpp"

#include <fmt/format.h>

#include "core/src/shape.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

/// The two strings that a folder's or a topic's transaction starts with. Users' sinks may have anything there.
std::pair<std::string, std::string> leading_strings(std::string_view transaction) {
  std::pair<std::string, std::string> strings;
  try {
    decode(transaction, strings);
  } catch (const Error&) {
    return {};
  }
  return strings;
}

}  // namespace

std::string format_1_manifest_shape() {
  constexpr std::string_view id = "{epoch: uint64, number: uint64}";
  constexpr std::string_view histogram = "{buckets: [uint64], count: uint64, sum: double, max: int64}";
  const std::string instance = fmt::format(
      "{{watermark: int64, firing: bool, inputs: [{{mark: int64, active: bool, counted: bool}}], unaligned: bool, "
      "in_flight: [{{channel: uint32, kind: uint8, bytes: string}}], "
      "lists: [{{name: string, shape: string, items: [string]}}], "
      "tables: [{{name: string, key: string, value: string}}], "
      "files: [{{name: string, bytes: uint64, checksum: uint64}}], "
      "records: {{in: uint64, out: uint64, filtered: uint64, late: uint64, no_window: uint64, rejected: uint64, "
      "partly_late: uint64, overlapping_sessions: uint64}}, lateness: {0}, partial_lateness: {0}}}",
      histogram);
  const std::string manifest = fmt::format(
      "{{job: string, run: string, id: {0}, taken: time, savepoint: bool, finished: bool, origin_run: string, "
      "origin_id: {0}, operators: [{{name: string, signature: string, wiring: string, instances: [{1}]}}]}}",
      id, instance);
  std::string_view text = manifest;
  return Shape::take_text(text).bytes();
}

void find_owners_in_format_1(Manifest& manifest, FileSystem& files) {
  for (auto& op : manifest.operators) {
    const auto note_and_see_if_settled = [&](const std::string& item) {
      const auto [first, second] = leading_strings(from_bytes<PreparedTransaction>(item).second);
      if (first.starts_with("weir-")) op.owner = {"Kafka"};
      if (!first.ends_with(".pending") || folder_of(first) != folder_of(second)) return false;
      op.owner = {"folder", folder_of(first)};
      return files.status(first).kind == FileStatus::Kind::missing;
    };
    for (auto& instance : op.instances) {
      for (auto& list : instance.lists) {
        if (op.signature.starts_with("sink") && list.name == prepared_list_name)
          std::erase_if(list.items, note_and_see_if_settled);
      }
    }
  }
}

}  // namespace weir::detail
