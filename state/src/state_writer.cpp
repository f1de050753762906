#include "state_writer.hpp"

#include <fmt/format.h>

#include <cinttypes>
#include <cstdio>

#include "core/src/migration.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr std::uint64_t oldest_change_in_checkpoints = 64;
/// Old changes are a reason to write everything only if that is cheap, or no more than so many times what has changed.
constexpr std::uint64_t cheap_rewrite_bytes = 4 << 20;
constexpr std::uint64_t most_rewritten_per_change = 4;
constexpr std::size_t files_per_merge = 16;

std::uint64_t bytes_of(const Change& change) { return change.key.size() + (change.value ? change.value->size() : 0); }

}  // namespace

std::string StateFileName::text() const { return fmt::format("state-{}-{}-{}", epoch, task, sequence); }

std::optional<StateFileName> StateFileName::parse(const std::string& name) {
  StateFileName parsed;
  // NOLINTNEXTLINE(cert-err34-c): the comparison catches what sscanf lets through.
  std::sscanf(name.c_str(), "state-%" SCNu64 "-%" SCNu64 "-%" SCNu64, &parsed.epoch, &parsed.task, &parsed.sequence);
  return parsed.text() == name ? std::optional{parsed} : std::nullopt;
}

StateWriter::StateWriter(Store& store, FileSystem& files, std::string folder, std::uint64_t epoch, std::uint64_t task)
    : store_{store}, files_{files}, folder_{std::move(folder)}, name_{epoch, task, 0} {}

std::string StateWriter::next_name() {
  auto name = name_.text();
  ++name_.sequence;
  return name;
}

void StateWriter::restore(const InstanceState& state, FileSystem& files, const std::string& folder) {
  const auto& formers = state.saved()->instances;
  const auto count = static_cast<std::uint32_t>(formers.size());
  for (std::uint32_t former = 0; former < count; ++former) {
    if (!KeyRange::of(former, count).overlaps(state.key_range())) continue;
    chain_ = formers[former].files;
    for (const auto& file : chain_) {
      auto& bytes_of_its_kind = &file == chain_.data() ? base_bytes_ : change_bytes_;
      read_state_file(files, folder, file, [&](std::vector<Change>& block) {
        Changes own;
        std::string migrated;
        for (Change change : block) {
          const auto address = Address::parse(change.key);
          if (!state.key_range().contains(address.key_group) || !state.restores(address.table)) continue;
          bytes_of_its_kind += bytes_of(change);
          const Migration* migration = state.migration_of(address.table);
          if (change.value && migration != nullptr) {
            migrated.clear();
            migration->apply(*change.value, migrated);
            change.value = migrated;
          }
          own.add(change);
        }
        store_.write(own.sorted());
      });
    }
  }
  checkpoints_with_changes_ = chain_.size();
  chain_whole_ = !state.rescaled() && !state.migrates();
}

// Entry by entry: range deletions slow every later read, and would not split by key group on a rescale.
void StateWriter::erase_space(Changes::DroppedSpace dropped, FunctionRef<void(std::span<const Change>)> erased) {
  constexpr std::size_t keys_per_round = 16'384;
  constexpr std::size_t key_bytes_per_round = 1 << 20;
  std::vector<std::string> keys;
  std::string from = Address::bound(dropped.table, dropped.space);
  for (bool more = true; more;) {
    keys.clear();
    std::size_t bytes = 0;
    more = false;
    store_.scan(from, Address::end_of(dropped.table, dropped.space), [&](std::string_view key, std::string_view) {
      from = keys.emplace_back(key);
      bytes += key.size();
      more = keys.size() == keys_per_round || bytes >= key_bytes_per_round;
      return !more;
    });
    std::vector<Change> erasures;
    erasures.reserve(keys.size());
    for (const auto& key : keys) erasures.push_back({key, {}});
    store_.write(erasures);
    erased(erasures);
  }
}

void StateWriter::write(const Changes& changes, FunctionRef<void()> stored) {
  StateFileWriter file{files_, folder_, next_name()};
  // A failure here costs only the chain: the store stays right, and the next checkpoint is a full one.
  const auto extend_chain = [&](const auto& action) {
    try {
      if (chain_whole_ && !folder_.empty()) action();
    } catch (const Error&) {
      chain_whole_ = false;
    }
  };
  const auto log = [&](std::span<const Change> logged) {
    for (const auto& change : logged) change_bytes_ += bytes_of(change);
    if (change_bytes_ > base_bytes_) chain_whole_ = false;
    extend_chain([&] {
      for (const auto& change : logged) file.add(change);
    });
  };
  for (const auto dropped : changes.drops()) erase_space(dropped, log);
  const auto sorted = changes.sorted();
  store_.write(sorted);
  stored();
  log(sorted);
  extend_chain([&] {
    const auto before = chain_.size();
    file.finish(chain_);
    if (chain_.size() > before) written_bytes_ += chain_.back().bytes;
  });
}

/// Like a counter that carries. So the number of files, and how often a change is written, grow with the logarithm of
/// the number of checkpoints.
void StateWriter::merge_newest_files() {
  if (chain_.empty()) return;
  merges_.resize(chain_.size() - 1);
  while (!merges_.empty()) {
    const int level = merges_.back();
    const auto first = std::ranges::find(merges_, level) - merges_.begin();
    if (merges_.size() - static_cast<std::size_t>(first) < files_per_merge) return;
    StateFileWriter merged{files_, folder_, next_name()};
    for (const StateFile& file : std::span{chain_}.subspan(static_cast<std::size_t>(first) + 1)) {
      read_state_file(files_, folder_, file, [&](const std::vector<Change>& block) {
        for (const Change& change : block) merged.add(change);
      });
    }
    chain_.resize(static_cast<std::size_t>(first) + 1);
    merged.finish(chain_);
    written_bytes_ += chain_.back().bytes;
    merges_.resize(static_cast<std::size_t>(first));
    merges_.push_back(level + 1);
  }
}

std::vector<StateFile> StateWriter::checkpoint() {
  if (chain_.size() > 1) {
    ++checkpoints_with_changes_;
    const bool affordable = base_bytes_ <= std::max(cheap_rewrite_bytes, most_rewritten_per_change * change_bytes_);
    if (checkpoints_with_changes_ > oldest_change_in_checkpoints && affordable) chain_whole_ = false;
  }
  try {
    if (chain_whole_) merge_newest_files();
  } catch (const Error&) {
    chain_whole_ = false;
  }
  if (!chain_whole_) {
    chain_ = write_full(files_, folder_);
    chain_whole_ = true;
    merges_.clear();
    base_bytes_ = full_bytes_;
    change_bytes_ = 0;
    checkpoints_with_changes_ = 0;
    if (!chain_.empty()) written_bytes_ += chain_.front().bytes;
  }
  return chain_;
}

std::vector<StateFile> StateWriter::write_full(FileSystem& files, const std::string& folder) {
  StateFileWriter file{files, folder, next_name()};
  full_bytes_ = 0;
  store_.scan({}, {}, [&](std::string_view key, std::string_view value) {
    file.add({key, value});
    full_bytes_ += key.size() + value.size();
    return true;
  });
  std::vector<StateFile> written;
  file.finish(written);
  return written;
}

}  // namespace weir::detail
