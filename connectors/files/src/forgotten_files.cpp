#include "forgotten_files.hpp"

#include "rotated_names.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t most_forgotten_files = 10'000;

}  // namespace

void ForgottenFiles::add(const std::string& path, const FilePosition& position) {
  if (!position.has_records() || position.overwritten) return;
  if (entries_.size() == most_forgotten_files) erase(entries_.begin());
  const auto final_path = without_upload_suffix(path);
  const auto entry = entries_.insert(entries_.end(), {final_path == path ? "" : std::string{final_path}, position});
  by_identity_[position.stamp.identity] = entry;
  if (!entry->final_path.empty()) by_final_path_[entry->final_path] = entry;
}

std::optional<FilePosition> ForgottenFiles::recall(const ListedFile& file, const Fingerprinter& fingerprinter) {
  auto entry = entries_.end();
  if (const auto upload = by_final_path_.find(without_upload_suffix(file.path)); upload != by_final_path_.end()) {
    entry = upload->second;
  } else if (const auto same = by_identity_.find(file.status.identity); same != by_identity_.end()) {
    // Some file systems give a new file an old one's identity, and a short one may well hold the same rows.
    const FilePosition& known = same->second->position;
    if (known.stamp == FileStamp::of(file.status) || known.read.length >= fingerprinted_bytes) entry = same->second;
  }
  if (entry == entries_.end() || !fingerprinter.holds(file.path, entry->position.read)) return std::nullopt;
  const FilePosition position = entry->position;
  erase(entry);
  return position;
}

void ForgottenFiles::erase(Place entry) {
  const auto unlist = [&](auto& index, const auto& key) {
    if (const auto found = index.find(key); found != index.end() && found->second == entry) index.erase(found);
  };
  unlist(by_identity_, entry->position.stamp.identity);
  unlist(by_final_path_, entry->final_path);
  entries_.erase(entry);
}

}  // namespace weir::detail
