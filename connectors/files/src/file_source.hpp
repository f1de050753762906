#pragma once

#include "file_inputs.hpp"
#include "operators/src/source_extension.hpp"

namespace weir::detail {

/// The files under some paths. Each is a split, named by its path as the user gave it, so that a job and its data can
/// move together.
class PathSource final : public AnySource, private SourceExtension {
public:
  PathSource(std::shared_ptr<FileSystem> files, std::vector<std::string> paths, TextFormat spelling, RecordType type,
             OwnFormat own = {})
      : inputs_{std::move(files), std::move(paths), std::move(spelling), std::move(type), std::move(own)} {}

  void follow(Duration interval) { follow_ = interval; }

  Traits traits() const override;
  std::vector<std::string> splits(const SplitRequest& request) override;
  void start(InstanceContext& context) override;
  std::unique_ptr<AnyReader> open_reader(const std::string& split, const std::string& position) override;
  SourceExtension* runtime_extension() override { return this; }

private:
  std::string kind() const override { return "files"; }
  bool reads(const std::string& split) const override { return inputs_.covers(split); }
  void plan_splits(std::vector<SavedSplit>& splits, const SplitPlanning& planning) override;
  std::string position_text(const std::string& saved) const override {
    return std::to_string(FilePosition::from_bytes(saved).line);
  }
  std::string position_at(const SavedSplit& split, const std::string& text) const override;
  /// A file that is still followed keeps a last line without a line break for the live run.
  void end_at_present(bool for_good) override { follow_ = for_good ? std::nullopt : follow_; }
  bool follows() const override { return follow_.has_value(); }
  std::unique_ptr<SplitFollower> make_follower(OperatorContext& context) override;

  void check_paths(std::span<const SavedSplit> known) const;
  void find_moved_files(std::vector<SavedSplit>& splits) const;

  FileInputs inputs_;
  std::optional<Duration> follow_;
};

}  // namespace weir::detail
