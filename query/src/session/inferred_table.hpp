#pragma once

#include "session.hpp"
#include "weir/text_format.hpp"

namespace weir::detail::query {

/// An input in Weir's own formats, whose names and types come from its first rows.
struct UndeclaredInput {
  std::string name;
  TextFormat spelling;
  /// The column that is its event time, if it has one of this name.
  std::string time;
  /// Without it, no row of an input that ends is late.
  std::optional<Duration> disorder;
  bool ends = true;
  /// Texts of CSV with a header, or of JSON lines.
  std::vector<std::string> samples;
  /// The columns of files or messages that have types of their own.
  std::vector<Field> stored;
  std::function<BuiltInSource(const RecordType&, const TextFormat&)> make_source;
  std::string location;
};

/// Fills in the samples and the source, for files, folders and pipes.
void read_from_files(UndeclaredInput& input, const std::vector<std::string>& paths);

/// Throws UsageError if the samples show no columns.
GivenTable infer_table(const UndeclaredInput& input);

}  // namespace weir::detail::query
