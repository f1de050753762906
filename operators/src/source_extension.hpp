#pragma once

#include "saved_split.hpp"
#include "weir/source.hpp"

// What Weir's own sources can do beyond weir::Source.
namespace weir::detail {

/// Reads a split that may change its name, fall asleep or go.
class FollowedReader : public AnyReader {
public:
  /// It may change with each read and each look.
  struct Standing {
    std::string_view name;
    /// There is nothing to read before the next look.
    bool asleep = false;
    /// If not, no more records are expected, as of a log that has been rotated.
    bool holds_watermark = true;
    /// It is only remembered, in case it turns up again.
    bool missing = false;
    /// It is to be forgotten.
    bool gone = false;
  };

  virtual Standing standing() const = 0;
};

/// Keeps track of all the splits of a source that never ends. It needs to see them all, so that source has one
/// instance.
class SplitFollower {
public:
  enum class Look : std::uint8_t {
    usual,
    /// For a drain: nothing more will be waited for, and nothing that comes later is read.
    last,
    /// For a source that will not be followed: nothing is waited for, and nothing is forgotten.
    only,
  };

  virtual ~SplitFollower() = default;
  /// Comes before the first look. The follower outlives its readers.
  virtual std::unique_ptr<FollowedReader> adopt(const SavedSplit& split) = 0;
  /// Brings each reader's standing up to date, and returns those of new splits.
  virtual std::vector<std::unique_ptr<FollowedReader>> look(Look look) = 0;
};

struct SplitPlanning {
  std::uint32_t parallelism = 1;
  /// The user has given --allow-dropped-state.
  bool may_drop_state = false;
};

class SourceExtension {
public:
  /// Such as "files". Positions that another kind saved are refused.
  virtual std::string kind() const = 0;
  /// Whether a split of this name is one that the source would list.
  virtual bool reads(const std::string& split) const = 0;
  /// On the coordinator, in place of `splits`: turns the checkpoint's splits into those that the attempt starts with.
  virtual void plan_splits(std::vector<SavedSplit>& splits, const SplitPlanning& planning) = 0;
  /// Turns the POSITION of --seek into what a reader of that split saves. Throws Error if it names none.
  virtual std::string position_at(const SavedSplit& /*split*/, const std::string& text) const { return text; }
  /// The other way.
  virtual std::string position_text(const std::string& saved) const { return saved; }
  /// For --until-end. `for_good` is false if a live run is to follow.
  virtual void end_at_present(bool /*for_good*/) {}

  /// If so, its splits come from `make_follower` and not from `splits` and `open_reader`.
  virtual bool follows() const { return false; }
  virtual std::unique_ptr<SplitFollower> make_follower(OperatorContext& /*context*/) { return nullptr; }

protected:
  ~SourceExtension() = default;
};

/// Counts values that a format could not read and made NULL, and warns of an instance's first.
void count_nulled_values(InstanceContext& context, std::size_t count, const std::string& place_and_cause);

bool follows_its_splits(AnySource& source);

/// Appends the splits that `source` lists and `splits` lacks.
void add_listed_splits(AnySource& source, std::vector<SavedSplit>& splits, std::uint32_t parallelism);

}  // namespace weir::detail
