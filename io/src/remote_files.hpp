#pragma once

#include <array>
#include <functional>

#include "file_system.hpp"

// What the file systems on servers share.
namespace weir::detail {

/// Calls `action` until it no longer throws TransientError, or gives up by throwing that.
using WaitOutOutage = std::function<void(const std::string& server, FunctionRef<void()> action)>;

/// Tries `action` again after a TransientError: as `wait_out` does if it is set, and else for half a minute at most.
void call_patiently(const WaitOutOutage& wait_out, const std::string& server, FunctionRef<void()> action);

/// The first of the variables that is set and not empty. Throws UsageError if it holds a line break.
std::string environment_variable(std::initializer_list<const char*> names, const std::string& otherwise = {});

/// Reads a file in ranges, which grow while it is read in order. So many small reads in a row make one call.
class RangeReader : public FileReader {
public:
  std::size_t read_at(std::uint64_t offset, std::span<char> target) final;

protected:
  static constexpr std::size_t shortest_range = 64 << 10;
  static constexpr std::size_t longest_range = 4 << 20;

  /// At least one of the bytes from there on, all of which are within `size()`.
  virtual std::string fetch(std::uint64_t from, std::size_t count) = 0;
  void keep(std::uint64_t from, std::string bytes);

private:
  struct Range {
    std::uint64_t from = 0;
    std::string bytes;

    bool holds(std::uint64_t offset) const { return offset >= from && offset - from < bytes.size(); }
  };

  /// The last two, since readers look back over the end of a range.
  std::array<Range, 2> ranges_;
};

/// A file system without locks. A newer job claims a higher epoch, which stops the older one at its next checkpoint.
class RemoteFileSystem : public FileSystem {
public:
  /// What the server has acknowledged is durable.
  void sync_folder(const std::string& /*path*/) final {}
  std::vector<std::string> list(const std::string& folder) final;
  std::vector<FolderEntry> list_entries(const std::string& folder) override = 0;
  std::string canonical(const std::string& path) final;
  std::unique_ptr<FileLock> try_lock(const std::string& /*path*/) final { return std::make_unique<FileLock>(); }
};

}  // namespace weir::detail
