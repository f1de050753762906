#include "folder_chooser.hpp"

#include <fmt/format.h>

#include "formats/src/column_fitter.hpp"

namespace weir::detail {
namespace {

constexpr Millis millis_per_hour = 3'600'000;
/// In bytes. The first is that of a local file system and of HDFS, and the second leaves room within S3's.
constexpr std::size_t longest_folder_name = 255;
constexpr std::size_t longest_partition_path = 768;

}  // namespace

void FolderChooser::choose_period(Millis time) {
  constexpr Millis first_time = -62'135'596'800'000;
  constexpr Millis last_time = 253'402'214'400'000;
  if (time < first_time || time > last_time)
    throw ValueError{"the record has no time from the years 1 to 9999 to be partitioned by"};
  const Millis local = spec_.zone.to_local(time);
  if (local >= period_start_ && local < period_end_) return;
  const bool hourly = spec_.time_partition == TimePartition::hour;
  const Millis length = hourly ? millis_per_hour : 24 * millis_per_hour;
  period_start_ = floor_divide(local, length) * length;
  period_end_ = period_start_ + length;
  const std::string written = format_time(timestamp(period_start_));
  const std::size_t day_end = written.find('T');
  period_folder_ = "/dt=" + written.substr(0, day_end) + (hourly ? "/hour=" + written.substr(day_end + 1, 2) : "");
}

const std::string& FolderChooser::folder_of(Batch& records, std::size_t index) {
  if (spec_.time_partition != TimePartition::none) choose_period(records.times()[index]);
  folder_ = period_folder_;
  for (const PartitionColumn& column : columns_) {
    const std::size_t start = (folder_ += '/').size();
    append_escaped(folder_, column.name);
    folder_ += '=';
    value_.clear();
    if (column.text_of(records, index, value_)) append_escaped(folder_, value_, spec_.null_name);
    else folder_ += spec_.null_name;
    if (folder_.size() - start > longest_folder_name || folder_.size() > longest_partition_path) {
      throw ValueError{
          fmt::format("{} is too long to name a folder, whose limit is {} bytes, and {} with those above it",
                      quote(column.name), longest_folder_name, longest_partition_path)};
    }
  }
  return folder_;
}

Millis FolderChooser::due_time(Millis now) const {
  if (!spec_.success) return max_time;
  const SuccessRule& rule = *spec_.success;
  const Millis time = rule.domain == TimeDomain::processing ? now
                      : rule.time_of ? rule.time_of(partition_values_in(folder_ + '/', spec_.null_name))
                      : spec_.time_partition != TimePartition::none ? spec_.zone.from_local(period_end_) - 1
                                                                    : max_time;
  return saturating_add(time, rule.delay);
}

}  // namespace weir::detail
