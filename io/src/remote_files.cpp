#include "remote_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <thread>

#include "paths.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

void try_for_a_while(FunctionRef<void()> action) {
  constexpr int most_tries = 7;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{30};
  std::chrono::milliseconds pause{100};
  for (int tries = 1;; ++tries, pause *= 2) {
    try {
      return action();
    } catch (const TransientError& error) {
      if (tries == most_tries || std::chrono::steady_clock::now() > deadline)
        throw TransientError{fmt::format("{} (tried {} times).", error.what(), tries)};
    }
    // Random, so that the nodes of a job do not all come back at once.
    std::random_device random;
    std::this_thread::sleep_for(pause * std::uniform_real_distribution{0.5, 1.0}(random));
  }
}

}  // namespace

void call_patiently(const WaitOutOutage& wait_out, const std::string& server, FunctionRef<void()> action) {
  if (wait_out) wait_out(server, action);
  else try_for_a_while(action);
}

std::string environment_variable(std::initializer_list<const char*> names, const std::string& otherwise) {
  for (const auto* name : names) {
    const char* const value = std::getenv(name);
    if (value == nullptr || *value == '\0') continue;
    if (std::string_view{value}.find_first_of("\r\n") != std::string_view::npos)
      throw UsageError{fmt::format("{} holds a line break. Remove it.", name)};
    return value;
  }
  return otherwise;
}

void RangeReader::keep(std::uint64_t from, std::string bytes) {
  ranges_[1] = std::exchange(ranges_[0], {from, std::move(bytes)});
}

std::size_t RangeReader::read_at(std::uint64_t offset, std::span<char> target) {
  const std::uint64_t end = size();
  std::size_t filled = 0;
  while (filled < target.size() && offset + filled < end) {
    const std::uint64_t from = offset + filled;
    if (!ranges_[0].holds(from) && !ranges_[1].holds(from)) {
      const bool goes_on = from >= ranges_[0].from && from - ranges_[0].from < 2 * ranges_[0].bytes.size();
      const std::size_t wanted = std::max(target.size() - filled, goes_on ? 4 * ranges_[0].bytes.size() : 0);
      keep(from, fetch(from, std::min(std::clamp(wanted, shortest_range, longest_range), end - from)));
    }
    const Range& range = ranges_[ranges_[0].holds(from) ? 0 : 1];
    filled += range.bytes.copy(target.data() + filled, target.size() - filled, from - range.from);
  }
  return filled;
}

std::vector<std::string> RemoteFileSystem::list(const std::string& folder) {
  std::vector<std::string> names;
  for (FolderEntry& entry : list_entries(folder)) names.push_back(std::move(entry.name));
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

std::string RemoteFileSystem::canonical(const std::string& path) { return plain_spelling(path); }

}  // namespace weir::detail
