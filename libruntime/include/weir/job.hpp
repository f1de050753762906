// A job, which is where every stream begins, and two sources that need no file.
#pragma once

#include "weir/detail/sequence_source.hpp"
#include "weir/keyed_stream.hpp"

namespace weir {

/// A graph of operators. Compose it from `read`, then hand it to `weir::run` or `weir::start`, as often as you like.
class Job {
public:
  /// The name appears in metrics and checkpoints.
  explicit Job(std::string name);

  const std::string& name() const;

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

  /// One stream of the records of `history` whose time is before `seam`, and then those of `live` from `seam` on. The
  /// two may overlap. `history` must have an end.
  template <std::derived_from<detail::AnySource> History, std::derived_from<detail::AnySource> Live, class TimeOf,
            class Generator>
  [[nodiscard]] SourceStream<typename Live::Record> read_history_then_live(History history, Live live, Timestamp seam,
                                                                           EventTime<TimeOf, Generator> time) {
    static_assert(std::same_as<typename History::Record, typename Live::Record>,
                  "weir: a history and its live source must have the same records.");
    const auto before = read(std::move(history), time);
    const auto after = read(std::move(live), time);
    return SourceStream<typename Live::Record>{
        detail::add_history_then_live(detail::Access::cursor(before), detail::Access::cursor(after), seam)};
  }

private:
  friend detail::Access;

  template <class S>
  SourceStream<typename S::Record> add(S source, const detail::TimeRules& time) {
    using T = typename S::Record;
    return SourceStream<T>{detail::add_source(graph_, detail::record_type<T>(), time, [source = std::move(source)] {
      return std::unique_ptr<detail::AnySource>{new S(source)};
    })};
  }

  std::shared_ptr<detail::Graph> graph_;
};

/// A source of `make(0)` to `make(count - 1)`, dealt out in turn to one split per instance.
/// `make` must give the same record whenever it is asked again.
template <std::invocable<std::uint64_t> Make>
auto generate(std::uint64_t count, Make make) {
  return detail::SequenceSource<detail::ResultOf<Make, std::uint64_t>, Make>{count, std::move(make),
                                                                             detail::Splits::one_per_instance};
}

/// A source of these records, in order, as one split.
template <class T>
auto records(std::vector<T> values) {
  const auto shared = std::make_shared<const std::vector<T>>(std::move(values));
  const auto at = [shared](std::uint64_t index) -> T { return (*shared)[index]; };
  return detail::SequenceSource<T, std::remove_const_t<decltype(at)>>{shared->size(), at, detail::Splits::one};
}

}  // namespace weir
