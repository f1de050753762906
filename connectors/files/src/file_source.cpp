#include "file_source.hpp"

#include <charconv>
#include <filesystem>
#include <set>

#include "custom_formats.hpp"
#include "file_tracker.hpp"
#include "formats/src/row_file.hpp"
#include "io/src/any_file_system.hpp"
#include "rotated_names.hpp"
#include "weir/files.hpp"

namespace weir::detail {
namespace {

Error replaced(const std::string& path, std::uint64_t line) {
  return Error{fmt::format(
      "{0}:{1}: the checkpoint had read up to here, but the file has been replaced or cut short since. Put it back, or "
      "pass --seek {0}=LINE to go on from a line of the new one. A job that keeps following its input reads such a "
      "file from its start.",
      printable(path), line)};
}

}  // namespace

SourceTraits PathSource::traits() const {
  const bool read_once =
      std::ranges::any_of(inputs_.paths(), [&](const auto& path) { return is_read_once(inputs_.files(), path); });
  return {.replayable = !read_once, .reopenable = !read_once && !follow_, .discovery = follow_};
}

void PathSource::check_paths(std::span<const SavedSplit> known) const {
  for (const auto& path : inputs_.paths()) {
    const auto status = inputs_.files().status(path);
    if (path == "-" || status.kind != FileStatus::Kind::missing) continue;
    const std::string name = plain_spelling(path);
    const auto was_this_file = [&](const SavedSplit& split) {
      return split.name == name || is_rotation_of(split.name, name);
    };
    // A followed log may be between its rotation and its next line.
    if (follow_ && std::ranges::any_of(known, was_this_file)) continue;
    // There a folder is nothing but its files.
    if (follow_ && scheme_of(path).starts_with("s3")) {
      warn_once(printable(path) + " has no files yet. If that is not as expected, check the path.");
      continue;
    }
    const bool is_pattern = path.find_first_of("*?") != std::string::npos;
    throw Error{
        printable(path) + ": cannot open: " + status.why_missing.message() +
        (is_pattern ? ". A path is no pattern: name the folder, and all under it is read." : ". Check the path.")};
  }
}

std::vector<std::string> PathSource::splits(const SplitRequest& /*request*/) {
  check_paths({});
  std::set<std::string> taken;
  std::vector<std::string> found;
  for (auto& file : inputs_.list()) {
    // A file must not be read again under another spelling of its path.
    const bool pipe = file.status.kind == FileStatus::Kind::pipe;
    if (taken.insert(pipe ? file.path : inputs_.files().canonical(file.path)).second)
      found.push_back(std::move(file.path));
  }
  return found;
}

/// For a job that resumes and does not follow: takes one look, and goes on with what that finds.
void PathSource::find_moved_files(std::vector<SavedSplit>& splits) const {
  FileTracker tracker{inputs_, system_clock()};
  std::vector<std::unique_ptr<TrackedFile>> files;
  files.reserve(splits.size());
  for (const auto& split : splits) files.push_back(tracker.track(split));
  const auto added = tracker.look(SplitFollower::Look::only);

  std::set<std::string> new_names;
  for (const auto& file : added) new_names.emplace(file->standing().name);

  std::vector<SavedSplit> planned;
  for (std::size_t i = 0; i < splits.size(); ++i) {
    const TrackedFile& file = *files[i];
    SavedSplit& split = planned.emplace_back(std::move(splits[i]));
    if (file.missing()) {
      // The new content may be a correction of the old, so reading it as well could count rows twice.
      if (file.has_records() && new_names.contains(split.name)) throw replaced(split.name, file.file_position().line);
      // If there was more to read in it, its reader fails and says what became of it.
      split.ended = split.ended || file.file_position().caught_up;
      if (!split.ended) new_names.erase(split.name);
    } else {
      split.name = file.path();
      split.position = file.position();
    }
  }
  for (const auto& name : new_names) planned.push_back({.name = name});
  splits = std::move(planned);
}

void PathSource::plan_splits(std::vector<SavedSplit>& splits, const SplitPlanning& planning) {
  check_paths(splits);
  if (follow_) return;
  if (splits.empty()) add_listed_splits(*this, splits, planning.parallelism);
  else find_moved_files(splits);
}

std::string PathSource::position_at(const SavedSplit& split, const std::string& text) const {
  std::uint64_t line = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, line) != std::from_chars_result{end, {}} || line == 0)
    throw UsageError{"--seek: a position in a file is the number of the line to read next, from 1."};
  if (line == 1) return {};
  const auto file = inputs_.files().open(split.name);
  if (!file) throw Error{"--seek: " + printable(split.name) + " is gone."};
  FilePosition position = FilePosition::from_bytes(split.position);
  if (!row_file_format_of(*file)) position = inputs_.fingerprinter().position_of_line(split.name, line);
  position.line = line;
  position.caught_up = false;
  return to_bytes(position);
}

std::unique_ptr<SplitFollower> PathSource::make_follower(OperatorContext& context) {
  return std::make_unique<FileTracker>(inputs_, context.clock);
}

std::unique_ptr<AnyReader> PathSource::open_reader(const std::string& split, const std::string& position) {
  return inputs_.open_reader(split, FilePosition::from_bytes(position));
}

void PathSource::start(InstanceContext& context) {
  inputs_.wait_out_outages(std::bind_front(&InstanceContext::retry, &context));
}

BuiltInSource make_file_source(const std::vector<std::string>& paths, const TextFormat& format,
                               const RecordType& type) {
  return BuiltInSource::of(PathSource{any_file_system(), paths, format, type});
}

BuiltInSource files_in_own_format(const std::vector<std::string>& paths, const RecordType& type, OwnFormat format) {
  return BuiltInSource::of(PathSource{any_file_system(), paths, {}, type, std::move(format)});
}

void follow_files(BuiltInSource& file_source, Duration interval) {
  static_cast<PathSource&>(file_source.held()).follow(interval);
}

}  // namespace weir::detail
