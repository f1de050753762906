#pragma once

#include "io/src/file_system.hpp"
#include "snapshot.hpp"
#include "store.hpp"

namespace weir::detail {

/// Names one of the state files in a checkpoint folder.
struct StateFileName {
  std::uint64_t epoch = 0;
  std::uint64_t task = 0;
  std::uint64_t sequence = 0;

  std::string text() const;
  static std::optional<StateFileName> parse(const std::string& name);
  /// Returns the text, and moves on to the next name.
  std::string take();
};

/// Writes changes as an immutable file of compressed, checksummed blocks. With no change there is no file.
class StateFileWriter {
public:
  StateFileWriter(FileSystem& files, const std::string& folder, std::string name);

  void add(const Change& change);
  /// Syncs the file and adds it to `list`.
  void finish(std::vector<StateFile>& list);

private:
  void write_block();

  FileSystem& files_;
  std::string path_;
  std::unique_ptr<FileWriter> file_;
  StateFile summary_;
  std::string block_;
};

/// Writes all the entries that `scan` visits as one file, or as none if there are none.
std::vector<StateFile> write_entries(FileSystem& files, const std::string& folder, std::string name,
                                     FunctionRef<void(VisitEntry)> scan);

/// Copies one of a store's own files as it is.
StateFile write_store_file(FileSystem& files, const std::string& folder, std::string name, FileReader& source,
                           std::string name_in_store, FunctionRef<void()> before_each_piece);

// These throw an Error that names the file if it is not as listed.

/// Passes the changes in the order written.
void read_changes(FileSystem& files, const std::string& folder, const StateFile& file,
                  FunctionRef<void(const Change&)> visit);
/// Passes a store's file in pieces.
void read_store_file(FileSystem& files, const std::string& folder, const StateFile& file,
                     FunctionRef<void(std::string_view)> visit);
/// For either kind.
void check_state_file(FileSystem& files, const std::string& folder, const StateFile& file);

}  // namespace weir::detail
