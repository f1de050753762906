#pragma once

#include "io/src/file_system.hpp"
#include "snapshot.hpp"
#include "store.hpp"

namespace weir::detail {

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

/// Passes each block's changes, in the order written. Throws an Error that names the file if it is not as listed.
void read_state_file(FileSystem& files, const std::string& folder, const StateFile& file,
                     FunctionRef<void(std::vector<Change>&)> visit);

}  // namespace weir::detail
