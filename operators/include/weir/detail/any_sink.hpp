#pragma once

#include <span>

#include "weir/instance_context.hpp"

namespace weir::detail {

class AnySink;

/// What some sinks need beyond AnySink. The calls are those of an Operator.
class SinkExtension {
public:
  virtual void declare_state(InstanceState& /*state*/) {}
  virtual bool needs_timestamps() const { return false; }
  virtual bool uses_watermarks() const { return false; }
  virtual void watermark_rose(Millis /*watermark*/) {}
  virtual Nanos next_tick() const { return never; }
  virtual void tick() {}
  virtual void finish() {}

  /// Set for a sink whose instances' output is committed together. They tell one further instance, which this makes,
  /// what they have written: as strings on their port `committer_port`, ahead of each barrier.
  using MakeCommitter = std::function<std::unique_ptr<AnySink>()>;
  virtual MakeCommitter committer() const { return nullptr; }
  static constexpr std::size_t committer_port = 2;
  /// What its name has after the sink's.
  static constexpr std::string_view committer_suffix = ": commit";

protected:
  ~SinkExtension() = default;
};

/// A sink as the runtime calls it, whatever its record type. weir::Sink has the contract of each call.
class AnySink {
public:
  virtual ~AnySink() = default;

  virtual void open(InstanceContext& /*context*/) {}
  virtual void recover(std::span<const std::string> prepared) {
    for (const auto& transaction : prepared) commit(transaction);
  }
  virtual void flush() {}
  virtual std::string prepare(CheckpointId /*id*/) {
    flush();
    return {};
  }
  virtual void commit(std::string_view /*transaction*/) {}
  virtual void abort() {}
  virtual std::string describe_target() const { return {}; }
  /// Empty for a user's sink, whose kind is its class.
  virtual std::string built_in_kind() const { return {}; }
  virtual bool runs_users_code() const { return built_in_kind().empty(); }

  /// Takes the records [from, to), and leaves the batch as it is.
  virtual void write_batch(Batch& batch, std::size_t from, std::size_t to) = 0;
  virtual SinkExtension* runtime_extension() { return nullptr; }
};

}  // namespace weir::detail
