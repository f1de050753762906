#include "file_tracker.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "io/src/paths.hpp"
#include "rotated_names.hpp"

namespace weir::detail {
namespace {

constexpr int looks_to_remember = 5;
constexpr int looks_to_hold = 2;
/// How much of a file is read at once to find its first record.
constexpr std::uint64_t longest_start = 64 << 10;

}  // namespace

std::unique_ptr<TrackedFile> FileTracker::track(const SavedSplit& split) {
  auto position = FilePosition::from_bytes(split.position);
  // Format 1 kept a position after a header alone.
  if (split.records == 0 && !position.read.tail)
    position = {.stamp = position.stamp, .first_seen = position.first_seen};
  if (position.first_seen == 0) position.first_seen = context_.clock.wall();
  if (split.ended && !position.read.tail) position.caught_up = true;
  auto file = std::make_unique<TrackedFile>(context_, split.name, position);
  tracked_.push_back(file.get());
  return file;
}

std::vector<std::unique_ptr<FollowedReader>> FileTracker::look(Look look) {
  look_ = look;
  context_.draining = look != Look::usual;
  sight(context_.inputs.list(), /*neighbours=*/false);
  locate_tracked_files();

  std::map<std::uint64_t, Held> still_held;
  for (Sighting& sighting : sightings_) {
    if (!sighting.claimed) judge(sighting, still_held);
  }
  held_ = std::move(still_held);
  if (look != Look::only) warn_of_replaced_files();
  retire_rotated_files();
  if (look != Look::only) forget_missing_files();

  by_identity_.clear();
  by_path_.clear();
  by_lead_.clear();
  leads_indexed_ = false;
  sightings_.clear();
  newest_departed_.reset();
  departed_known_since_ = 0;
  return std::exchange(added_, {});
}

/// Of several names for one file, the first stands.
void FileTracker::sight(std::vector<ListedFile> files, bool neighbours) {
  for (auto& file : files) {
    const bool pipe = file.status.kind == FileStatus::Kind::pipe;
    if (by_path_.contains(file.path) || (!pipe && by_identity_.contains(file.status.identity))) continue;
    Sighting& sighting = sightings_.emplace_back(Sighting{std::move(file), neighbours});
    by_path_[sighting.path] = &sighting;
    if (!pipe) by_identity_[sighting.status.identity] = &sighting;
  }
}

FileTracker::Sighting* FileTracker::find_by_identity(const TrackedFile& file) {
  // One that was never opened, or that format 1 saved, has only its name.
  const bool by_name = file.stamp().identity == 0 && !file.missing() && !file.file_position().overwritten;
  const auto identity = by_name ? context_.inputs.files().status(file.path()).identity : file.stamp().identity;
  const auto found = by_identity_.find(identity);
  return found == by_identity_.end() || found->second->claimed || found->second->unread != nullptr ? nullptr
                                                                                                   : found->second;
}

void FileTracker::locate_tracked_files() {
  std::vector<TrackedFile*> elsewhere;
  for (TrackedFile* file : tracked_) {
    if (file->is_pipe()) {
      if (const auto found = by_path_.find(file->path()); found != by_path_.end()) found->second->claimed = true;
    } else if (Sighting* sighting = find_by_identity(*file)) {
      locate(*file, sighting);
    } else {
      elsewhere.push_back(file);
    }
  }
  if (elsewhere.empty() && !newest_departed_) return;

  sight(context_.inputs.list_neighbours(), /*neighbours=*/true);
  for (TrackedFile* file : elsewhere) {
    // It may be from an input that the job had before.
    const auto status = context_.inputs.files().status(file->path());
    if (status.kind == FileStatus::Kind::file) sight({{file->path(), status}}, /*neighbours=*/true);
  }
  for (TrackedFile* file : elsewhere) {
    const bool was_an_input = by_path_.contains(file->path()) && !by_path_.at(file->path())->neighbour;
    if (was_an_input && !file->missing()) note_departure(*file);
    locate(*file, find_by_identity(*file));
  }
}

void FileTracker::locate(TrackedFile& file, Sighting* sighting) {
  if (sighting == nullptr) return file.lost();
  if (!file.has_records()) {
    sighting->unread = &file;
    // A job that does not follow reads all the files that it began with.
    const bool changed = FileStamp::of(sighting->status) != file.stamp();
    // It may have had records, and been copied and emptied, since the last look.
    if (changed) note_departure(file);
    if (changed && look_ != Look::only) return;
  } else if (!file.is_still(*sighting)) {
    note_departure(file);
    return file.overwritten();
  }
  sighting->claimed = true;
  file.found(*sighting);
}

void FileTracker::note_departure(const TrackedFile& file) {
  newest_departed_ = std::max(newest_departed_.value_or(0), file.stamp().modified);
  departed_known_since_ = std::max(departed_known_since_, file.file_position().first_seen);
}

void FileTracker::index_leads() {
  leads_indexed_ = true;
  for (TrackedFile* file : tracked_) {
    if (!file->has_records() || file->is_pipe()) continue;
    const FilePosition position = file->file_position();
    by_lead_[position.lead_length].emplace(position.lead, file);
  }
}

void FileTracker::judge(Sighting& sighting, std::map<std::uint64_t, Held>& still_held) {
  if (sighting.status.kind == FileStatus::Kind::pipe) return take_as_new(sighting, /*compressed=*/false);
  const auto stamp = FileStamp::of(sighting.status);
  const auto before = held_.find(stamp.identity);
  if (before != held_.end() && before->second.stamp == stamp) {
    Held held = before->second;
    const bool as_judged =
        held.original->missing() == held.original_missing && held.original->has_records() == held.original_had_records;
    const bool waited_enough = held.looks_left && (*held.looks_left == 0 || context_.draining);
    if (as_judged && waited_enough) return take_as_new_although(sighting, *held.original);
    if (held.looks_left) --*held.looks_left;
    // An original without records can be rewritten unseen.
    if (as_judged && held.original_had_records) return void(still_held.emplace(stamp.identity, held));
  }

  if (!leads_indexed_) index_leads();
  const auto may_be_rotated = [&](const TrackedFile* file) {
    return file->missing() && (sighting.path == file->path() || is_named_after(sighting.path, file->path()));
  };
  const auto is_rotated = [&](const std::string& input) { return is_named_after(sighting.path, input); };
  const bool of_interest = !sighting.neighbour || sighting.unread != nullptr ||
                           std::ranges::any_of(context_.inputs.paths(), is_rotated) ||
                           std::ranges::any_of(tracked_, may_be_rotated);
  if (!of_interest) return;
  const std::uint64_t longest_lead = by_lead_.empty() ? 1 : by_lead_.rbegin()->first;
  const auto start = context_.inputs.fingerprinter().start_of(sighting.path, std::min(longest_lead, longest_start));
  Verdict verdict = compare_with_known(sighting, start);
  if (verdict.kind <= Verdict::Kind::starts_alike && !start.text.empty()) {
    if (const Verdict unread = compare_with_unread(sighting); unread.kind != Verdict::Kind::fresh) verdict = unread;
  }
  if (verdict.kind == Verdict::Kind::starts_alike || (verdict.kind == Verdict::Kind::perhaps_copy && context_.draining))
    return take_as_new_although(sighting, *verdict.original);
  if (verdict.kind == Verdict::Kind::fresh) return take_as_new(sighting, start.compressed);

  if (sighting.unread != nullptr) sighting.unread->forget();
  TrackedFile& original = *verdict.original;
  if (verdict.kind == Verdict::Kind::successor) {
    const bool set_aside = original.file_position().overwritten && sighting.path != original.path();
    if (set_aside || (start.compressed && !original.file_position().compressed)) original.retire();
    sighting.claimed = true;
    return original.found(sighting, start.compressed);
  }
  const bool for_good = verdict.kind == Verdict::Kind::copy;
  if (for_good && before == held_.end())
    log(LogLevel::info, fmt::format("{} is a copy of {}, so its rows are not read again.", printable(sighting.path),
                                    printable(original.path())));
  still_held[stamp.identity] = {.stamp = stamp,
                                .original = &original,
                                .original_missing = original.missing(),
                                .original_had_records = original.has_records(),
                                .looks_left = for_good ? std::nullopt : std::optional{looks_to_hold - 1}};
}

FileTracker::Verdict FileTracker::compare_with_known(const Sighting& sighting,
                                                     const Fingerprinter::Start& start) const {
  Verdict best;
  for (const auto& [length, files] : by_lead_) {
    if (start.text.size() < std::min(length, longest_start)) break;
    const std::uint64_t hashed = std::min<std::uint64_t>(length, fingerprinted_bytes);
    const std::uint64_t lead = length <= longest_start
                                   ? hash_bytes(std::string_view{start.text}.substr(length - hashed, hashed))
                                   : context_.inputs.fingerprinter().take(sighting.path, length).tail.value_or(0);
    const auto [first, last] = files.equal_range(lead);
    for (auto entry = first; entry != last && best.kind != Verdict::Kind::successor; ++entry) {
      TrackedFile& original = *entry->second;
      // However many files have the same rows, one of them is reason enough to wait.
      const bool adds_nothing = best.kind > Verdict::Kind::starts_alike && !original.missing() && !start.compressed &&
                                !is_named_after(sighting.path, original.path());
      if (adds_nothing) continue;
      if (const Verdict verdict = compare(sighting, start.compressed, original); verdict.kind > best.kind)
        best = verdict;
    }
  }
  return best;
}

FileTracker::Verdict FileTracker::compare(const Sighting& sighting, bool compressed, TrackedFile& original) const {
  using Kind = Verdict::Kind;
  const FilePosition position = original.file_position();
  const bool named_as_copy =
      is_named_after(sighting.path, original.path()) || is_named_after(sighting.path, original.former_path());
  const bool looks_like_copy = named_as_copy || (compressed && !position.compressed);
  const bool moved_whole =
      position.stamp.modified == sighting.status.modified && position.read.length >= fingerprinted_bytes;
  const bool saved_by_format_1 = !position.read.tail && position.read.length < fingerprinted_bytes;
  const bool same_name =
      has_same_file_name(without_upload_suffix(sighting.path), without_upload_suffix(original.path()));
  const bool may_replace = position.overwritten || same_name || moved_whole || saved_by_format_1;
  if (original.missing() && !looks_like_copy && !may_replace) return {Kind::starts_alike, &original};

  const Fingerprinter fingerprinter = context_.inputs.fingerprinter();
  const Fingerprint found = fingerprinter.take(sighting.path, position.read.length);
  const bool shorter = found.length < position.read.length;
  if (!shorter && !found.matches(position.read)) return {};
  if (!shorter && original.missing()) return {Kind::successor, &original};
  if (shorter && found.length >= fingerprinted_bytes && found.head != position.read.head) return {};
  // If the original has changed since it was located, the next look will know more.
  const auto original_lacks = [&](const Fingerprint& text) {
    return !original.missing() && !fingerprinter.holds(original.path(), text) &&
           fingerprinter.holds(original.path(), position.read);
  };
  if (shorter && original_lacks(found)) return {};
  const bool can_seek = !compressed && !position.compressed;
  const bool is_copy = looks_like_copy && !(can_seek && original_lacks(fingerprinter.take(sighting.path, UINT64_MAX)));
  return {is_copy ? Kind::copy : Kind::perhaps_copy, &original};
}

/// A file can be copied or compressed before any of it has been read.
FileTracker::Verdict FileTracker::compare_with_unread(const Sighting& sighting) const {
  const Fingerprinter fingerprinter = context_.inputs.fingerprinter();
  for (const auto path : possible_originals(sighting.path)) {
    const auto found = by_path_.find(path);
    TrackedFile* original = found != by_path_.end() ? found->second->unread : nullptr;
    if (original == nullptr || original->gone()) continue;
    if (fingerprinter.holds(found->second->path, fingerprinter.take(sighting.path, UINT64_MAX)))
      return {Verdict::Kind::copy, original};
  }
  return {};
}

void FileTracker::take_as_new_although(Sighting& sighting, const TrackedFile& similar) {
  take_as_new(sighting, context_.inputs.fingerprinter().start_of(sighting.path, 0).compressed);
  if (!sighting.claimed || warned_of_equal_files_) return;
  warned_of_equal_files_ = true;
  log(LogLevel::warning, fmt::format("{} starts with the same rows as {}. It is taken for another file, so those count "
                                     "twice. The same goes for any more such files.",
                                     printable(sighting.path), printable(similar.path())));
}

/// Whether a file beside a followed log was rotated from it between two looks.
bool FileTracker::is_unseen_rotation(const Sighting& neighbour) const {
  const auto rotates = [&](const std::string& input) { return is_rotation_of(neighbour.path, plain_spelling(input)); };
  // Format 1 does not say when a file was written.
  const bool written_since = newest_departed_ > 0 && neighbour.status.modified > newest_departed_;
  if (!written_since || std::ranges::none_of(context_.inputs.paths(), rotates)) return false;
  if (neighbour.status.modified / nanos_per_milli >= departed_known_since_) return true;
  warn_once(
      printable(neighbour.path) +
      " seems to have been rotated before the job began, and is not read. Follow its folder to read such files too.");
  return false;
}

void FileTracker::take_as_new(Sighting& sighting, bool compressed) {
  if (sighting.neighbour && sighting.unread == nullptr && !is_unseen_rotation(sighting)) return;
  const auto recalled = forgotten_.recall(sighting, context_.inputs.fingerprinter());
  if (recalled || sighting.unread == nullptr) {
    if (sighting.unread != nullptr) sighting.unread->forget();
    auto file = track({.name = sighting.path, .position = recalled ? to_bytes(*recalled) : ""});
    sighting.unread = file.get();
    added_.push_back(std::move(file));
  }
  sighting.claimed = true;
  if (!sighting.unread->is_pipe()) sighting.unread->found(sighting, compressed);
}

void FileTracker::warn_of_replaced_files() {
  std::set<const TrackedFile*> with_a_copy;
  for (const auto& [identity, held] : held_) with_a_copy.insert(held.original);
  for (TrackedFile* file : tracked_) {
    if (!file->missing() || !file->has_records() || with_a_copy.contains(file)) continue;
    const auto namesake = by_path_.find(file->path());
    if (namesake != by_path_.end() && !namesake->second->neighbour) file->warn_of_replacement();
  }
}

void FileTracker::retire_rotated_files() {
  for (TrackedFile* file : tracked_) {
    const auto is_rotated_from = [&](std::string_view original) {
      return by_path_.contains(original) && is_rotation_of(file->path(), original);
    };
    const bool name_taken_over = !file->former_path().empty() && by_path_.contains(file->former_path());
    if (name_taken_over || std::ranges::any_of(possible_originals(file->path()), is_rotated_from)) file->retire();
  }
}

/// A share that is not mounted is missing, or is an empty folder in place of the one that had the files.
bool FileTracker::is_an_input_away() {
  std::vector<std::uint64_t> identities;
  for (const auto& path : context_.inputs.paths()) {
    if (path == "-") continue;
    const auto status = context_.inputs.files().status(path);
    if (status.kind == FileStatus::Kind::missing) return true;
    identities.push_back(status.identity);
  }
  if (!sightings_.empty()) input_identities_ = identities;
  return identities != input_identities_;
}

void FileTracker::forget_missing_files() {
  const bool input_away = is_an_input_away();
  for (const auto& [identity, held] : held_) held.original->looks_missing = 0;
  for (TrackedFile* file : tracked_) {
    if (!file->missing() || file->is_open() || file->gone()) continue;
    if (!input_away) ++file->looks_missing;
    if (file->looks_missing <= looks_to_remember && !context_.draining) continue;
    file->forget();
    forgotten_.add(file->path(), file->file_position());
  }
  std::erase_if(held_, [](const auto& entry) { return entry.second.original->gone(); });
  std::erase_if(tracked_, [](const TrackedFile* file) { return file->gone(); });
}

}  // namespace weir::detail
