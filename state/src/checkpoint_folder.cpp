#include "checkpoint_folder.hpp"

#include <fmt/format.h>

#include <cinttypes>
#include <cstdio>
#include <set>

#include "state_file.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr std::string_view manifest_kind = "checkpoint";
/// An empty file that shows that a manifest was there, so that its loss is noticed.
constexpr std::string_view witness_kind = "completed";
constexpr std::string_view committed_kind = "committed";
constexpr std::string_view epoch_kind = "epoch";
constexpr auto savepoint_manifest = "/savepoint";

std::string name_of(std::string_view kind, CheckpointId id) {
  return fmt::format("{}-{}-{}", kind, id.epoch, id.number);
}

std::set<CheckpointId> ids_of(std::string_view kind, const std::vector<std::string>& names) {
  std::set<CheckpointId> ids;
  for (const auto& name : names) {
    CheckpointId id;
    // NOLINTNEXTLINE(cert-err34-c): the comparison catches what sscanf lets through.
    std::sscanf(name.c_str(), "%*[a-z]-%" SCNu64 "-%" SCNu64, &id.epoch, &id.number);
    if (name == name_of(kind, id)) ids.insert(id);
  }
  return ids;
}

std::optional<Manifest> read_manifest(FileSystem& files, const std::string& path) {
  const auto reader = files.open(path);
  return reader ? std::optional{decode_manifest(read_all(*reader), path)} : std::nullopt;
}

StoredCheckpoint stored_in(const std::shared_ptr<FileSystem>& files, const std::string& folder, Manifest manifest) {
  const bool committed = files->open(folder + '/' + name_of(committed_kind, manifest.id)) != nullptr;
  return {files, folder, std::move(manifest), committed};
}

std::optional<StoredCheckpoint> newest_in(const std::shared_ptr<FileSystem>& files, const std::string& folder) {
  const auto names = files->list(folder);
  auto ids = ids_of(manifest_kind, names);
  ids.merge(ids_of(witness_kind, names));
  if (ids.empty()) {
    if (std::ranges::any_of(names, [](const auto& name) { return StateFileName::parse(name).has_value(); })) {
      const bool savepoint = ids_of(epoch_kind, names).empty();
      throw_damaged_file(savepoint ? folder + savepoint_manifest : fmt::format("{}/{}-*", folder, manifest_kind),
                         "is missing, though state files are there");
    }
    return std::nullopt;
  }
  const auto path = folder + '/' + name_of(manifest_kind, *ids.rbegin());
  auto manifest = read_manifest(*files, path);
  if (!manifest) throw_damaged_file(path, "is missing");
  if (manifest->id != *ids.rbegin())
    throw_damaged_file(path, "is altered: it holds " + name_of(manifest_kind, manifest->id));
  return stored_in(files, folder, std::move(*manifest));
}

std::uint64_t newest_epoch(const std::vector<std::string>& names) {
  auto ids = ids_of(epoch_kind, names);
  ids.merge(ids_of(manifest_kind, names));
  return ids.empty() ? 0 : ids.rbegin()->epoch;
}

void copy_file(const StoredCheckpoint& from, const std::string& name, FileSystem& files, const std::string& to) {
  const auto reader = from.files->open(from.folder + '/' + name);
  if (!reader) throw_damaged_file(from.folder + '/' + name, "is missing");
  const auto writer = files.create(to);
  for (std::string piece; !(piece = reader->read(1 << 20)).empty();) writer->append(piece);
  writer->finish();
}

}  // namespace

StoredCheckpoint read_checkpoint(const std::shared_ptr<FileSystem>& files, const std::string& path) {
  if (auto manifest = read_manifest(*files, path + savepoint_manifest))
    return stored_in(files, path, std::move(*manifest));
  const auto name = path.substr(path.rfind('/') + 1);
  if (!ids_of(manifest_kind, {name}).empty()) {
    if (auto manifest = read_manifest(*files, path)) return stored_in(files, folder_of(path), std::move(*manifest));
  }
  if (auto newest = newest_in(files, path)) return std::move(*newest);
  throw Error{
      printable(path) +
      ": no savepoint or checkpoint is there. Give the path that `weir savepoint` printed, or a checkpoint folder."};
}

std::optional<StoredCheckpoint> newest_checkpoint_in(const std::shared_ptr<FileSystem>& files,
                                                     const std::string& folder) {
  return files->status(folder).kind == FileStatus::Kind::missing ? std::nullopt : newest_in(files, folder);
}

bool holds_checkpoint(FileSystem& files, const std::string& folder, const Manifest& manifest) {
  // A slow worker may look after this manifest was removed: by the next epoch or, if the worker has no task and so
  // holds up no checkpoint, by a later checkpoint of this one.
  for (CheckpointId id = manifest.id;;) {
    if (const auto found = read_manifest(files, folder + '/' + name_of(manifest_kind, id)))
      return found->run == manifest.run;
    const auto names = files.list(folder);
    if (newest_epoch(names) > manifest.id.epoch) return true;
    const auto ids = ids_of(manifest_kind, names);
    if (ids.empty() || *ids.rbegin() <= id) return false;
    id = *ids.rbegin();
  }
}

void publish_savepoint(FileSystem& files, const std::string& folder, const Manifest& manifest) {
  files.sync_folder(folder);
  if (!files.publish(folder + savepoint_manifest, encode_manifest(manifest)))
    throw Error{printable(folder) + ": a savepoint is already there."};
}

void note_committed(FileSystem& files, const std::string& folder, CheckpointId id) {
  try {
    files.create(folder + '/' + name_of(committed_kind, id))->finish();
  } catch (const Error& error) {
    log(LogLevel::debug, error.what());
  }
}

CheckpointFolder::CheckpointFolder(std::shared_ptr<FileSystem> files, std::string path, std::size_t kept, bool lock)
    : files_{std::move(files)}, path_{std::move(path)}, most_kept_{kept} {
  if (files_->open(path_ + savepoint_manifest))
    throw Error{printable(path_) +
                ": this is a savepoint. Pass it to --restore, and keep checkpoints in another folder."};
  files_->make_folder(path_);
  if (!lock) return;
  lock_ = files_->try_lock(path_ + "/lock");
  if (!lock_)
    throw Error{printable(path_) +
                ": another job is using this checkpoint folder. Stop it, or give this job a folder of its own."};
}

std::optional<StoredCheckpoint> CheckpointFolder::peek() const {
  try {
    return newest_in(files_, path_);
  } catch (const Error&) {
    // The running job may have replaced it just now. Real damage is reported by the claim.
    return std::nullopt;
  }
}

std::optional<StoredCheckpoint> CheckpointFolder::claim_epoch() {
  if (published_) {
    const auto ids = ids_of(manifest_kind, files_->list(path_));
    if (ids.empty() || *ids.rbegin() < *published_)
      throw_damaged_file(path_ + '/' + name_of(manifest_kind, *published_), "was deleted while the job ran");
  }
  do {
    epoch_ = newest_epoch(files_->list(path_)) + 1;
  } while (!files_->publish(path_ + '/' + name_of(epoch_kind, {epoch_, 0}), ""));
  auto newest = newest_in(files_, path_);
  kept_.clear();
  for (const auto id : ids_of(manifest_kind, files_->list(path_))) {
    try {
      if (const auto manifest = read_manifest(*files_, path_ + '/' + name_of(manifest_kind, id)))
        kept_.push_back({id, manifest->files()});
    } catch (const TransientError&) {
      throw;
    } catch (const Error&) {
      // An older checkpoint that is damaged is not worth keeping.
    }
  }
  return newest;
}

void CheckpointFolder::start_from(StoredCheckpoint& start) {
  auto& manifest = start.manifest;
  if (!manifest.files().empty() && start.folder != path_) {
    // Damage that got into a copy would outlive the savepoint's repair, since --restore yields to the copy.
    for (const auto& file : manifest.files()) check_state_file(*start.files, start.folder, file);
    // State files with no manifest would look like a damaged folder if the copy were cut short.
    if (kept_.empty()) publish({.job = manifest.job, .run = unique_name(), .id = {epoch_, 0}});
    std::uint64_t copies = 0;
    for (auto& op : manifest.operators) {
      for (auto& instance : op.instances) {
        for (auto& file : instance.files) {
          const auto name = StateFileName{epoch_, UINT32_MAX, copies++}.text();
          copy_file(start, file.name, *files_, path_ + '/' + name);
          file.name = name;
        }
      }
    }
  }
  manifest.id.epoch = epoch_;
  manifest.savepoint = false;
  publish(manifest);
  start.files = files_;
  start.folder = path_;
}

void CheckpointFolder::publish(const Manifest& manifest) {
  files_->sync_folder(path_);
  if (const auto needed = manifest.files(); !needed.empty() && published_ && published_->epoch == epoch_) {
    const auto names = files_->list(path_);
    for (const StateFile& file : needed) {
      if (std::ranges::binary_search(names, file.name) || newest_epoch(names) > epoch_) continue;
      throw StateFileGone{
          fmt::format("{}/{} has been deleted. The next checkpoint writes all state anew. Leave the "
                      "files in a checkpoint folder to Weir",
                      printable(path_), file.name)};
    }
  }
  const bool created = files_->publish(path_ + '/' + name_of(manifest_kind, manifest.id), encode_manifest(manifest));
  if (!created || newest_epoch(files_->list(path_)) > epoch_) {
    throw Error{printable(path_) + ": another coordinator has taken over this checkpoint folder."};
  }
  published_ = manifest.id;
  files_->create(path_ + '/' + name_of(witness_kind, manifest.id))->finish();
  std::erase_if(kept_, [&](const Kept& kept) { return kept.id.number == manifest.id.number; });
  kept_.push_back({manifest.id, manifest.files()});
  while (kept_.size() > most_kept_) kept_.pop_front();
}

void CheckpointFolder::collect_garbage(const std::map<std::uint64_t, std::uint64_t>& next_sequences) {
  std::set<std::string> needed{name_of(epoch_kind, {epoch_, 0}), name_of(witness_kind, kept_.back().id)};
  for (const auto& kept : kept_) {
    needed.insert(name_of(manifest_kind, kept.id));
    for (const auto& file : kept.files) needed.insert(file.name);
  }
  const auto names = files_->list(path_);
  const auto discard = [&](const std::string& name) {
    if (!needed.contains(name)) files_->remove(path_ + '/' + name);
  };
  for (const auto kind : {committed_kind, witness_kind, manifest_kind, epoch_kind}) {
    for (const auto id : ids_of(kind, names)) {
      if (id.epoch <= epoch_) discard(name_of(kind, id));
    }
  }
  for (const auto& name : names) {
    if (name.starts_with(".draft-") && newest_epoch(names) == epoch_) discard(name);
    const auto file = StateFileName::parse(name);
    if (!file || file->epoch > epoch_) continue;
    const auto next = next_sequences.find(file->task);
    if (file->epoch < epoch_ || next == next_sequences.end() || file->sequence < next->second) discard(name);
  }
}

}  // namespace weir::detail
