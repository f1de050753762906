#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "forgotten_files.hpp"
#include "tracked_file.hpp"

namespace weir::detail {

/// Knows files by what they are, and not by their names, so that each row is read once however they are moved about.
///
/// Each look lists the files, and settles two questions.
///
/// 1. *Where is each tracked file?* It is the file with its identity, if that still holds what was read. Otherwise
///    it is *missing*. It is remembered for a few looks, since a rename can hide a file from one listing.
/// 2. *What is each other file?* One that starts with the first record of a tracked file, and agrees with it as far as
///    both go, may be a copy of it. Equal content alone is no proof, as two files may hold the same rows. So:
///    - If the original is missing, and something else speaks for it, the copy *succeeds* it and is read on from
///      the same position. That is: its name, that it is the original compressed, that the original was emptied in
///      place, or that it has the original's time of writing.
///    - If the original is still there, the copy is *held*, as the original may be about to go. It is held for good if
///      its name or compression says that it is a copy, and else for two looks.
///      One that has more than the original is no copy.
///    - A copy that ends before the position has nothing new. It is held, and keeps its missing original remembered.
///    Any other file is new.
///
/// A file that has had no record yet has nothing to be known by, so it is judged again whenever it changes.
class FileTracker final : public SplitFollower {
public:
  /// Both outlive it.
  FileTracker(const FileInputs& inputs, const Clock& clock) : context_{.inputs = inputs, .clock = clock} {}

  std::unique_ptr<FollowedReader> adopt(const SavedSplit& split) override { return track(split); }
  std::vector<std::unique_ptr<FollowedReader>> look(Look look) override;

  std::unique_ptr<TrackedFile> track(const SavedSplit& split);

private:
  /// A listed file, during one look.
  struct Sighting : ListedFile {
    /// It is not among the inputs, and is read only if it is one that was.
    bool neighbour = false;
    bool claimed = false;
    /// The tracked file without records that it was at the last look.
    TrackedFile* unread = nullptr;
  };

  /// A file that is not read because it seems to be a copy.
  struct Held {
    FileStamp stamp;
    TrackedFile* original = nullptr;
    /// How the original stood when this was judged. If that changes, it is judged again.
    bool original_missing = false;
    bool original_had_records = false;
    /// Unset if it is held for good.
    std::optional<int> looks_left;
  };

  struct Verdict {
    /// From the weakest claim to the strongest.
    enum class Kind : std::uint8_t { fresh, starts_alike, perhaps_copy, copy, successor };
    Kind kind = Kind::fresh;
    TrackedFile* original = nullptr;
  };

  void sight(std::vector<ListedFile> files, bool neighbours);
  Sighting* find_by_identity(const TrackedFile& file);
  void locate_tracked_files();
  void locate(TrackedFile& file, Sighting* sighting);
  void note_departure(const TrackedFile& file);
  void index_leads();
  void judge(Sighting& sighting, std::map<std::uint64_t, Held>& still_held);
  Verdict compare_with_known(const Sighting& sighting, const Fingerprinter::Start& start) const;
  Verdict compare(const Sighting& sighting, bool compressed, TrackedFile& original) const;
  Verdict compare_with_unread(const Sighting& sighting) const;
  bool is_unseen_rotation(const Sighting& neighbour) const;
  void take_as_new_although(Sighting& sighting, const TrackedFile& similar);
  void take_as_new(Sighting& sighting, bool compressed);
  void warn_of_replaced_files();
  void retire_rotated_files();
  bool is_an_input_away();
  void forget_missing_files();

  TrackingContext context_;
  Look look_ = Look::usual;
  /// The source's splits own them, and drop them only after a look has said that they are gone.
  std::vector<TrackedFile*> tracked_;
  /// By identity.
  std::map<std::uint64_t, Held> held_;
  ForgottenFiles forgotten_;
  /// The identities of the input paths, when there were last files in them.
  std::vector<std::uint64_t> input_identities_;
  bool warned_of_equal_files_ = false;

  // Of the present look.
  std::deque<Sighting> sightings_;
  std::unordered_map<std::uint64_t, Sighting*> by_identity_;
  std::unordered_map<std::string_view, Sighting*> by_path_;
  /// The tracked files that have records: by their lead's length, and then its hash.
  std::map<std::uint64_t, std::unordered_multimap<std::uint64_t, TrackedFile*>> by_lead_;
  bool leads_indexed_ = false;
  std::vector<std::unique_ptr<FollowedReader>> added_;
  /// When the newest of the files that may just have been rotated was last seen to be written.
  std::optional<std::int64_t> newest_departed_;
  Millis departed_known_since_ = 0;
};

}  // namespace weir::detail
