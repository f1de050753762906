#pragma once

#include <compare>
#include <string>
#include <vector>

#include "weir/detail/key.hpp"
#include "weir/metrics.hpp"

// Every struct here is part of the checkpoint format (docs/checkpoint-format.md). Changing one needs a new version.
namespace weir {

namespace detail {

inline constexpr std::uint32_t checkpoint_format_version = 1;

struct StateFile {
  std::string name;
  std::uint64_t bytes = 0;
  std::uint64_t checksum = 0;
};
WEIR_RECORD(StateFile, name, bytes, checksum);

struct TableShape {
  std::string name;
  std::string key;
  std::string value;
};
WEIR_RECORD(TableShape, name, key, value);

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
  /// Applied in order, they give the keyed state.
  std::vector<StateFile> files;
  RecordCounts records;
  Histogram lateness;
  Histogram partial_lateness;
};
WEIR_RECORD(InstanceSnapshot, watermark, firing, inputs, unaligned, in_flight, lists, tables, files, records, lateness,
            partial_lateness);

struct OperatorSnapshot {
  std::string name;
  /// What gives its state meaning, such as the window's kind and size.
  std::string signature;
  /// Its upstreams and their record types, which data in flight depends on.
  std::string wiring;
  std::vector<InstanceSnapshot> instances;
};
WEIR_RECORD(OperatorSnapshot, name, signature, wiring, instances);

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

  bool unaligned() const;
  std::vector<StateFile> files() const;
  const OperatorSnapshot* find(std::string_view name) const;
};
WEIR_RECORD(Manifest, job, run, id, taken, savepoint, finished, origin_run, origin_id, operators);

std::string encode_manifest(const Manifest& manifest);
/// Throws an Error that names `path` if the bytes are damaged or of a later version.
Manifest decode_manifest(std::string_view bytes, std::string_view path);

[[noreturn]] void throw_damaged_file(std::string_view path, std::string_view cause);

}  // namespace detail
}  // namespace weir
