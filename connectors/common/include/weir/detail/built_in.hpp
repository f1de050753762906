#pragma once

#include <functional>
#include <memory>

#include "weir/sink.hpp"
#include "weir/source.hpp"

// What the connectors' functions return. They hide the connectors' classes, so that no job has to compile those.
namespace weir::detail {

/// Holds one of Weir's own sources, and passes each call on. A copy of it holds a copy of the source.
class BuiltInSource : public AnySource {
public:
  template <class Held>
  static BuiltInSource of(Held source) {
    const auto copy = [](const AnySource& held) -> std::unique_ptr<AnySource> {
      return std::make_unique<Held>(static_cast<const Held&>(held));
    };
    return {std::make_unique<Held>(std::move(source)), copy};
  }

  BuiltInSource(const BuiltInSource& other);
  BuiltInSource& operator=(const BuiltInSource& other);
  ~BuiltInSource() override;

  Traits traits() const final;
  std::vector<std::string> splits(const SplitRequest& request) final;
  void start(InstanceContext& context) final;
  std::unique_ptr<AnyReader> open_reader(const std::string& split, const std::string& position) final;
  SourceExtension* runtime_extension() final { return held_->runtime_extension(); }

  AnySource& held() { return *held_; }

private:
  using Copy = std::unique_ptr<AnySource> (*)(const AnySource& held);

  BuiltInSource(std::unique_ptr<AnySource> held, Copy copy);

  std::unique_ptr<AnySource> held_;
  Copy copy_;
};

/// Tells `Job::read` the type of its records.
template <class T>
class BuiltInSourceOf final : public BuiltInSource {
public:
  using Record = T;

  explicit BuiltInSourceOf(const BuiltInSource& source) : BuiltInSource{source} {}
};

/// One of Weir's own sinks, which takes records of any type that has a description.
class BuiltInSink {
public:
  /// Called once for each instance.
  using Factory = std::function<std::unique_ptr<AnySink>()>;

  explicit BuiltInSink(std::function<Factory(const RecordType& type)> for_type);
  BuiltInSink(const BuiltInSink& other);
  BuiltInSink& operator=(const BuiltInSink& other);
  ~BuiltInSink();

  /// Called once for each `Stream::write`. Throws UsageError if the sink's options do not fit the type.
  Factory for_type(const RecordType& type) const;

private:
  std::function<Factory(const RecordType& type)> for_type_;
};

}  // namespace weir::detail
