#pragma once

#include "weir/instance_context.hpp"

namespace weir {

struct BadRecord;
enum class ReadStatus : std::uint8_t;
struct SourceTraits;
struct SplitRequest;

namespace detail {

class SourceExtension;

/// One call of a reader.
struct ReadCall {
  Batch& batch;
  std::size_t limit;
  FunctionRef<void(BadRecord)> reject;
  std::optional<Nanos> retry_after;
  /// The job uses the timestamps that the source gives.
  bool needs_times = false;
  /// Set by a reader that has caught up, but knows of records that it may not read yet. It is then not silent.
  bool more_is_coming = false;
  /// Set by a reader that had to read its split from the start to get to its position.
  bool reopened_by_reading = false;
  /// How much all readers of this instance may read ahead.
  std::size_t queue_bytes = SIZE_MAX;
  /// How many instances the source has.
  std::size_t instances = 1;
  /// Set by a reader whose format made values NULL: how many, and the place and cause of one.
  std::size_t nulled_values = 0;
  std::string first_nulled{};
};

/// A reader as the runtime calls it, whatever its record type. weir::SplitReader has the contract of each call.
class AnyReader {
public:
  virtual ~AnyReader() = default;

  virtual ReadStatus read_records(ReadCall& call) = 0;
  virtual std::string position() const = 0;
  virtual void committed(std::string_view /*position*/) {}
  virtual bool wait(Duration /*longest*/) { return false; }
  virtual std::optional<std::uint64_t> backlog() const { return std::nullopt; }
  virtual std::string where(std::size_t /*index*/) const { return {}; }
};

/// The same for weir::Source.
class AnySource {
public:
  using Traits = SourceTraits;

  virtual ~AnySource() = default;

  virtual Traits traits() const;
  virtual std::vector<std::string> splits(const SplitRequest& request) = 0;
  virtual void start(InstanceContext& /*context*/) {}
  virtual std::unique_ptr<AnyReader> open_reader(const std::string& split, const std::string& position) = 0;
  /// Null but for Weir's own.
  virtual SourceExtension* runtime_extension() { return nullptr; }
};

}  // namespace detail
}  // namespace weir
