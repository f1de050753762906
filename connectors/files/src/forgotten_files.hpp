#pragma once

#include <list>
#include <map>

#include "file_inputs.hpp"

namespace weir::detail {

/// How far the files that left most recently had been read, in case one comes back: from a folder that was moved away,
/// or as a second try of an upload. It is bounded, and no checkpoint holds it.
class ForgottenFiles {
public:
  void add(const std::string& path, const FilePosition& position);
  /// Takes out the position of the file that `file` is again, if there is one.
  std::optional<FilePosition> recall(const ListedFile& file, const Fingerprinter& fingerprinter);

private:
  struct Entry {
    /// For an upload under a temporary name, the path that it was meant to get. Else empty.
    std::string final_path;
    FilePosition position;
  };
  using Place = std::list<Entry>::iterator;

  void erase(Place entry);

  /// Oldest first.
  std::list<Entry> entries_;
  std::map<std::uint64_t, Place> by_identity_;
  std::map<std::string, Place, std::less<>> by_final_path_;
};

}  // namespace weir::detail
