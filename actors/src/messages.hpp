#pragma once

#include <variant>

#include "operators/src/producer.hpp"
#include "plan.hpp"

namespace weir::detail {

struct Barrier {
  CheckpointId id;
  /// False for a round that only commits output.
  bool saves = false;
  /// It may never overtake data, even in a hurry.
  bool must_align = false;
  /// The attempt ends after it.
  bool last = false;
  /// A folder for a full copy of the state, if this is a savepoint.
  std::string savepoint;
  /// The checkpoint must not build on earlier ones' files.
  bool full = false;
};
WEIR_RECORD(Barrier, id, saves, must_align, last, savepoint, full);

namespace message {

// What flows down a channel, in order.

struct Data {
  BatchPtr batch;
  /// It holds a Combiner's partials, in place of the edge's records.
  bool combined = false;
};
struct Watermark {
  Millis time = 0;
};
struct Status {
  bool idle = false;
};
struct End {};

struct OnChannel {
  /// The receiver's number for the channel.
  std::uint32_t channel = 0;
  /// Whether the sender spent a credit on it.
  bool credited = false;
  std::variant<Data, Watermark, Status, Barrier, End> item;
};

struct Credit {
  /// The sender's number for the channel.
  std::uint32_t channel = 0;
  /// An emptied batch, to be filled again.
  BatchPtr spare;
  /// Set if the receiver's watermark will pass this only with the sender's, until that goes idle. See PreAggregation.
  std::optional<Millis> floor;
};

// From the coordinator. A Barrier goes to the sources, and a GroupProgress to those in a group.

/// The barriers up to this checkpoint may overtake data.
struct Hurry {
  std::uint64_t checkpoint = 0;
};
/// The last round, of this checkpoint, has failed. So the attempt goes on.
struct GoOn {
  std::uint64_t checkpoint = 0;
};
struct Commit {
  CheckpointId id;
};
struct Pause {
  bool paused = true;
};
/// The source ends now, so that all windows fire.
struct Drain {};
/// What the source has waited for has been taken. See StartGates.
struct MayStart {};

// To the coordinator.

struct Started {};
struct Saved {
  ActorId task = 0;
  std::uint64_t checkpoint = 0;
  InstanceSnapshot snapshot;
  std::vector<StateFile> savepoint_files;
  std::uint64_t next_sequence = 0;
  std::uint64_t written_bytes = 0;
  std::string error;
};
struct Committed {
  std::uint64_t checkpoint = 0;
};
struct Finished {};
/// With --keep-open: the source has read all that there is, or has ended.
struct AtPresentEnd {};
struct InputEnded {
  ActorId task = 0;
  std::uint32_t edge = 0;
};
struct Progress {
  ActorId task = 0;
  SourceProgress progress;
};
struct Failed {
  std::string error;
  bool transient = false;
};

// From an actor's own background work, or from outside.

struct Stored {
  std::uint64_t changed_bytes = 0;
  std::uint64_t disk_bytes = 0;
  bool awaited = false;
};
struct Published {
  std::uint64_t checkpoint = 0;
  std::uint64_t manifest_bytes = 0;
  std::string error;
  bool state_file_gone = false;
};
struct Wake {};
/// A message from another node, which the receiver decodes on its own thread. No task sees it in this form.
struct Encoded {
  std::string bytes;
};

// Those that can cross between nodes. wire.cpp handles batches and credits.
WEIR_RECORD(Watermark, time);
WEIR_RECORD(Status, idle);
WEIR_RECORD(End);
WEIR_RECORD(Hurry, checkpoint);
WEIR_RECORD(GoOn, checkpoint);
WEIR_RECORD(Commit, id);
WEIR_RECORD(Pause, paused);
WEIR_RECORD(Drain);
WEIR_RECORD(MayStart);
WEIR_RECORD(AtPresentEnd);
WEIR_RECORD(InputEnded, task, edge);
WEIR_RECORD(Started);
WEIR_RECORD(Saved, task, checkpoint, snapshot, savepoint_files, next_sequence, written_bytes, error);
WEIR_RECORD(Committed, checkpoint);
WEIR_RECORD(Finished);
WEIR_RECORD(Progress, task, progress);
WEIR_RECORD(Failed, error, transient);

}  // namespace message

using Message =
    std::variant<message::Wake, message::OnChannel, message::Credit, Barrier, GroupProgress, message::Hurry,
                 message::GoOn, message::Commit, message::Pause, message::Drain, message::Started, message::Saved,
                 message::Committed, message::Finished, message::Progress, message::Failed, message::Stored,
                 message::Published, message::Encoded, message::MayStart, message::InputEnded, message::AtPresentEnd>;

template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <class... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

/// The exception being handled, as a message.
message::Failed current_failure();

}  // namespace weir::detail
