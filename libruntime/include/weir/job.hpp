#pragma once

#include "weir/keyed_stream.hpp"

namespace weir {
namespace detail {

Cursor add_source(const std::shared_ptr<Graph>& graph, const RecordType& type, TimeRules time,
                  std::function<std::unique_ptr<AnySource>()> make);

}  // namespace detail

/// A graph of operators. Compose it from `read`, then hand it to `weir::run` or `weir::start`, as often as you like.
class Job {
public:
  /// The name appears in metrics and checkpoints.
  explicit Job(std::string name) : graph_{std::make_shared<detail::Graph>(detail::Graph{std::move(name)})} {}

  const std::string& name() const { return graph_->name; }

  /// A stream without timestamps.
  template <std::derived_from<detail::AnySource> S>
  [[nodiscard]] SourceStream<typename S::Record> read(S source) {
    return add(std::move(source), {});
  }

  /// A stream with timestamps and watermarks, from `event_time(...)` or `ingestion_time()`.
  template <std::derived_from<detail::AnySource> S, class TimeOf, class Generator>
  [[nodiscard]] SourceStream<typename S::Record> read(S source, EventTime<TimeOf, Generator> time) {
    return add(std::move(source), time.template rules_for<typename S::Record>());
  }

private:
  friend detail::Access;

  template <class S>
  SourceStream<typename S::Record> add(S source, detail::TimeRules time) {
    using T = typename S::Record;
    return SourceStream<T>{detail::add_source(graph_, detail::record_type<T>(), std::move(time),
                                              [source = std::move(source)] { return std::make_unique<S>(source); })};
  }

  std::shared_ptr<detail::Graph> graph_;
};

}  // namespace weir
