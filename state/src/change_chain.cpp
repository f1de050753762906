#include "change_chain.hpp"

#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr std::uint64_t oldest_change_in_checkpoints = 64;
/// Old changes are a reason to write everything only if that is cheap, or no more than so many times what has changed.
constexpr std::uint64_t cheap_rewrite_bytes = 4 << 20;
constexpr std::uint64_t most_rewritten_per_change = 4;
constexpr std::size_t files_per_merge = 16;

}  // namespace

void ChangeChain::resume(std::vector<StateFile> chain, std::uint64_t base_bytes, std::uint64_t change_bytes) {
  chain_ = std::move(chain);
  whole_ = true;
  base_bytes_ = base_bytes;
  change_bytes_ = change_bytes;
  checkpoints_with_changes_ = chain_.size();
}

void ChangeChain::finish_file(StateFileWriter& file) {
  const auto before = chain_.size();
  file.finish(chain_);
  if (chain_.size() > before) written_bytes_ += chain_.back().bytes;
}

void ChangeChain::add(const Changes& changes) {
  if (!whole_) return;
  changes.for_each([&](const Change& change) { change_bytes_ += bytes_of(change); });
  if (change_bytes_ > base_bytes_) return start_anew();
  try {
    StateFileWriter file{files_, folder_, names_.take()};
    changes.for_each([&](const Change& change) { file.add(change); });
    finish_file(file);
  } catch (const Error&) {
    start_anew();
  }
}

/// Like a counter that carries. So the number of files, and how often a change is written, grow with the logarithm of
/// the number of checkpoints.
void ChangeChain::merge_newest_files() {
  if (chain_.empty()) return;
  merges_.resize(chain_.size() - 1);
  while (!merges_.empty()) {
    const int level = merges_.back();
    const auto first = static_cast<std::size_t>(std::ranges::find(merges_, level) - merges_.begin());
    if (merges_.size() - first < files_per_merge) return;
    StateFileWriter merged{files_, folder_, names_.take()};
    for (const StateFile& file : std::span{chain_}.subspan(first + 1))
      read_changes(files_, folder_, file, [&](const Change& change) { merged.add(change); });
    chain_.resize(first + 1);
    finish_file(merged);
    merges_.resize(first);
    merges_.push_back(level + 1);
  }
}

void ChangeChain::write_base(Store& store) {
  StateFileWriter file{files_, folder_, names_.take()};
  base_bytes_ = 0;
  store.scan({}, {}, [&](std::string_view key, std::string_view value) {
    file.add({key, value});
    base_bytes_ += bytes_of({key, value});
    return true;
  });
  chain_.clear();
  finish_file(file);
  whole_ = true;
  merges_.clear();
  change_bytes_ = 0;
  checkpoints_with_changes_ = 0;
}

std::vector<StateFile> ChangeChain::checkpoint(Store& store) {
  if (chain_.size() > 1) {
    ++checkpoints_with_changes_;
    const bool affordable = base_bytes_ <= std::max(cheap_rewrite_bytes, most_rewritten_per_change * change_bytes_);
    if (checkpoints_with_changes_ > oldest_change_in_checkpoints && affordable) start_anew();
  }
  try {
    if (whole_) merge_newest_files();
  } catch (const Error&) {
    start_anew();
  }
  if (!whole_) write_base(store);
  return chain_;
}

}  // namespace weir::detail
