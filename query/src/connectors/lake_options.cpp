#include "lake_options.hpp"

#include <algorithm>

#include "formats/src/text.hpp"
#include "query/src/types/time_text.hpp"

namespace weir::detail::query {
namespace {

/// Flink's default extractor: the values are put into a pattern such as "$dt $hour:00:00", which is read as a time.
struct PartitionTime {
  std::optional<std::string> pattern;
  std::optional<TimePattern> formatter;
  Zone zone;

  Millis operator()(std::span<const PartitionValue> values) const {
    std::string text = pattern.value_or('$' + values[0].column);
    std::vector<PartitionValue> longest_first{values.begin(), values.end()};
    std::ranges::sort(longest_first, std::greater{}, [](const PartitionValue& each) { return each.column.size(); });
    for (const auto& [column, value] : longest_first) {
      const std::string given = value.value_or("NULL");
      for (auto at = text.find('$' + column); at != npos; at = text.find('$' + column, at + given.size()))
        text.replace(at, column.size() + 1, given);
    }
    const auto parsed = formatter ? formatter->read(text, /*lenient=*/false) : std::nullopt;
    const auto local = formatter ? (parsed ? std::optional{parsed->local} : std::nullopt) : read_timestamp(text);
    if (!local)
      throw ValueError{"its partition's time, " + quote(text) +
                       ", is no time. Check 'partition.time-extractor.timestamp-pattern'"};
    // The watermark must pass it.
    return zone.from_local(local->millis) + 1;
  }
};

void check_time_pattern(OptionReader& options, const std::vector<std::string>& columns) {
  const std::string option = "partition.time-extractor.timestamp-pattern";
  const std::string pattern = options.text(option).value_or("");
  for (auto at = pattern.find('$'); at != npos; at = pattern.find('$', at + 1)) {
    const auto follows = [&](const std::string& column) { return pattern.compare(at + 1, column.size(), column) == 0; };
    if (std::ranges::none_of(columns, follows))
      throw options.mistake(option, "each $ must be followed by a partition's column: " + list_names(columns) + '.');
  }
}

PartitionTime partition_time_of(OptionReader& options) {
  options.choice("partition.time-extractor.kind", {"default"});
  PartitionTime time{.pattern = options.text("partition.time-extractor.timestamp-pattern"),
                     .zone = Zone{options.text("sink.partition-commit.watermark-time-zone").value_or("UTC")}};
  const std::string option = "partition.time-extractor.timestamp-formatter";
  try {
    if (const auto formatter = options.text(option)) time.formatter.emplace(*formatter);
  } catch (const ValueError& error) {
    throw options.mistake(option, error.cause + '.');
  }
  return time;
}

std::optional<SuccessRule> success_rule_of(OptionReader& options) {
  const std::string start = "sink.partition-commit.";
  SuccessRule rule{.file_name = options.text(start + "success-file.name").value_or("_SUCCESS"),
                   .delay = options.duration(start + "delay").value_or(Duration{0}).count(),
                   .time_of = partition_time_of(options)};
  if (options.choice(start + "trigger", {"process-time", "partition-time"}) == "process-time")
    rule.domain = TimeDomain::processing;
  if (rule.file_name.find_first_not_of('.') == npos || rule.file_name.find('/') != npos)
    throw options.mistake(start + "success-file.name", "this must be the name of a file.");
  if (!options.text(start + "policy.kind")) return std::nullopt;
  options.choice(start + "policy.kind", {"success-file"});
  return rule;
}

}  // namespace

LakeSpec lake_spec_from(OptionReader& options, const std::string& path,
                        const std::vector<std::string>& partition_columns) {
  LakeSpec spec = lake_spec_of(path, {});
  spec.null_name = options.text("partition.default-name").value_or(std::string{flink_null_name});
  if (spec.null_name.find('/') != npos) throw options.mistake("partition.default-name", "this cannot hold a slash.");
  if (!partition_columns.empty()) check_time_pattern(options, partition_columns);
  if (auto rule = success_rule_of(options); !partition_columns.empty()) spec.success = std::move(rule);

  spec.compact = options.flag("auto-compaction");
  const auto size = options.byte_count("sink.rolling-policy.file-size");
  const auto compacted_size = options.byte_count("compaction.file-size");
  const auto age = options.duration("sink.rolling-policy.rollover-interval");
  const auto idleness = options.duration("sink.rolling-policy.inactivity-interval");
  spec.roll_bytes = (spec.compact && compacted_size ? compacted_size : size).value_or(spec.roll_bytes);
  // Without any of these, output shows at each checkpoint. With one, the others are Flink's defaults.
  const bool rolls_as_flink = (size || idleness) && !spec.compact;
  spec.roll_after = age.value_or(std::chrono::minutes{rolls_as_flink ? 30 : 0}).count();
  if (idleness) spec.roll_when_idle = idleness->count();
  options.not_needed({"sink.rolling-policy.check-interval", "compaction.parallelism", "sink.shuffle-by-partition"});
  return spec;
}

}  // namespace weir::detail::query
