#pragma once

#include <span>

#include "weir/instance_context.hpp"

namespace weir::detail {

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

  /// Takes the records [from, to), and leaves the batch as it is.
  virtual void write_batch(Batch& batch, std::size_t from, std::size_t to) = 0;
};

}  // namespace weir::detail
