#pragma once

#include "file_reader.hpp"

namespace weir::detail {

/// Finds the files under some paths. Each is a split, named by its path as the user gave it, so that a job and its
/// data can move together.
class PathSource final : public AnySource {
public:
  PathSource(std::shared_ptr<FileSystem> files, std::vector<std::string> paths, TextFormat spelling, RecordType type);

  void follow(Duration interval) { follow_ = interval; }

  Traits traits() const override;
  std::vector<std::string> splits(const SplitRequest& request) override;
  std::unique_ptr<AnyReader> open_reader(const std::string& split, const std::string& position) override;

private:
  void add_files(const std::string& path, std::vector<std::string>& found) const;

  std::shared_ptr<FileSystem> files_;
  std::vector<std::string> paths_;
  TextFormat spelling_;
  RecordType type_;
  std::optional<Duration> follow_;
  std::shared_ptr<std::atomic<int>> open_readers_ = std::make_shared<std::atomic<int>>(0);
};

}  // namespace weir::detail
