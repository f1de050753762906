#pragma once

#include <compare>
#include <string>
#include <vector>

#include "weir/detail/key.hpp"
#include "weir/metrics.hpp"

// Every struct here is part of the checkpoint format (docs/checkpoint-format.md). Fields are found by name, so one
// may be added, if its default is right for older checkpoints. None may be renamed or retyped.
namespace weir {

namespace detail {

inline constexpr std::uint32_t checkpoint_format_version = 2;

struct StateFile {
  std::string name;
  std::uint64_t bytes = 0;
  std::uint64_t checksum = 0;
  /// Set for a copy of one of the store's own files: the name that it has there.
  std::string name_in_store;

  bool of_store() const { return !name_in_store.empty(); }
};
WEIR_RECORD(StateFile, name, bytes, checksum, name_in_store);

struct TableShape {
  std::string name;
  std::string key;
  std::string value;
  /// The table that this one holds pages or partials of, if any.
  std::string part_of;
  /// It is a PartialLog, whose entries are chunks of such keys and values.
  bool chunked = false;
};
WEIR_RECORD(TableShape, name, key, value, part_of, chunked);

struct SavedList {
  std::string name;
  std::string shape;
  std::vector<std::string> items;
};
WEIR_RECORD(SavedList, name, shape, items);

/// One input of a watermark valve.
struct ValveInput {
  Millis mark = min_time;
  bool active = true;
  bool counted = true;
};
WEIR_RECORD(ValveInput, mark, active, counted);

/// Something that an unaligned barrier overtook on its way into an instance.
struct InFlight {
  enum class Kind : std::uint8_t { batch, watermark, idle, active, partials };
  std::uint32_t channel = 0;
  Kind kind{};
  std::string bytes;
};
WEIR_RECORD(InFlight, channel, kind, bytes);

struct InstanceSnapshot {
  Millis watermark = min_time;
  /// What `watermark` makes due has not all been fired yet.
  bool firing = false;
  std::vector<ValveInput> inputs;
  /// Taken in the middle of a step or ahead of queued input, so it fits only the same parallelism.
  bool unaligned = false;
  std::vector<InFlight> in_flight;
  std::vector<SavedList> lists;
  std::vector<TableShape> tables;
  /// The keyed state: either changes, to be applied in order, or all the files of a store.
  std::vector<StateFile> files;
  RecordCounts records;
  Histogram lateness;
  Histogram partial_lateness;
  /// What the operator needs to know of its state besides the types, such as a TTL's time domain.
  std::map<std::string, std::string> notes;
  /// The disorder that the two histograms of lateness are measured from. Negative if it is not known.
  Millis disorder = -1;
};
WEIR_RECORD(InstanceSnapshot, watermark, firing, inputs, unaligned, in_flight, lists, tables, files, records, lateness,
            partial_lateness, notes, disorder);

struct OperatorSnapshot {
  std::string name;
  /// What gives its state meaning, such as the window's kind and size.
  std::string signature;
  /// Its upstreams and their record types, which data in flight depends on.
  std::string wiring;
  std::vector<InstanceSnapshot> instances;
  /// What its state belongs to. See Vertex::owner. Empty if that is not known, as mostly in format 1.
  std::vector<std::string> owner;
  /// The shapes of the types in `wiring`, in order. Empty for a type that has none. Format 1 has only their text.
  std::vector<std::string> input_shapes;
  /// See Vertex::origin.
  std::string origin;
};
WEIR_RECORD(OperatorSnapshot, name, signature, wiring, instances, owner, input_shapes, origin);

/// A note whose name starts so tells a restore to leave out the table that the rest names.
inline constexpr std::string_view dropped_table_note = "dropped ";

/// The list in which a sink keeps what it has prepared, and that list's items.
inline constexpr std::string_view prepared_list_name = "prepared transactions";
/// The one in which a sink keeps output that a later checkpoint is to commit.
inline constexpr std::string_view unfinished_output_list_name = "unfinished output";
using PreparedTransaction = std::pair<CheckpointId, std::string>;

struct Manifest {
  std::string job;
  /// Names the line of checkpoints since a fresh start or a savepoint.
  std::string run;
  CheckpointId id;
  Timestamp taken;
  bool savepoint = false;
  bool finished = false;
  /// The savepoint that this run started from, if any.
  std::string origin_run;
  CheckpointId origin_id;
  std::vector<OperatorSnapshot> operators;
  /// The sources had been told to end, so a restore goes on with that.
  bool draining = false;
  /// That of the release which took the snapshots.
  std::uint32_t format_version = checkpoint_format_version;
  /// The flags such as --seek that have been applied, and were still given.
  std::vector<std::string> amendments{};

  bool unaligned() const;
  std::vector<StateFile> files() const;
  const OperatorSnapshot* find(std::string_view name) const;
  /// For when they are known to be committed.
  void forget_prepared_transactions();
};
WEIR_RECORD(Manifest, job, run, id, taken, savepoint, finished, origin_run, origin_id, operators, draining,
            format_version, amendments);

std::string encode_manifest(const Manifest& manifest);
/// Throws an Error that names `path` if the bytes are damaged or of a later version.
Manifest decode_manifest(std::string_view bytes, std::string_view path);

[[noreturn]] void throw_damaged_file(std::string_view path, std::string_view cause);

}  // namespace detail
}  // namespace weir
