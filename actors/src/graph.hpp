#pragma once

#include <functional>
#include <memory>

#include "weir/detail/route.hpp"
#include "weir/detail/router.hpp"
#include "weir/detail/time_rules.hpp"
#include "weir/source.hpp"

namespace weir::detail {

struct Combining;

struct Edge {
  Origin from;
  /// Which of the operator's inputs it feeds.
  std::size_t input = 0;
  std::shared_ptr<const Partitioner> partitioner;
};

struct PortSpec {
  std::string name;
  RecordType type;
};

/// What an operator needs of its input's order to give the same results on every run.
enum class OrderNeed : std::uint8_t {
  /// Each result comes of one record, which alone decides it.
  passes,
  /// Its results in the end are the same in any order.
  nothing,
  /// The same, if each record that is behind its split's watermark comes at that watermark.
  lateness,
  /// The one order.
  sequence,
};

/// How an operator stands to --repeatable.
struct OrderTraits {
  OrderNeed need = OrderNeed::sequence;
  /// Why no order helps, such as "uses ingestion time". Null if one does.
  const char* obstacle = nullptr;
  /// A record gives at most one result.
  bool at_most_one = false;
  /// Each record gives one result, later and in turn.
  bool answers_later = false;
  /// It tags each result with the index of its record, if the batch has places.
  bool tells_origins = false;
  /// Only a firing gives results, and none of them is late.
  bool punctual = false;
  /// A record that is just past the watermark can join what has fired.
  bool merges_windows = false;
};

/// An operator as the user composed it.
struct Vertex {
  std::string kind;
  /// Empty unless the user named it.
  std::string name;
  /// What gives its state meaning. State that was saved under another signature is refused.
  std::string signature;
  /// What its state belongs to: a sink's kind and target, a source's kind, or the parts of an aggregate. State that was
  /// saved for another owner is refused. Empty if that cannot be told.
  std::vector<std::string> owner;
  /// For a step of SQL: a hash of its statement. It may change, and only shows that two steps have swapped names.
  std::string origin;
  /// What may change on a restore, but must be the same on every node.
  std::string settings;
  /// What the page shows in place of the signature.
  std::string caption;
  /// For sliding windows: how long before a record's last window its first can end.
  Duration window_overlap{0};
  /// Zero unless the user set it.
  std::uint32_t parallelism = 0;
  /// It has no key, and runs as one instance.
  bool single = false;
  bool blocking = false;
  /// It has no keyed state.
  bool stateless = false;
  /// Its output has timestamps and watermarks.
  bool timed = false;
  /// It acts on watermarks, and so wants them without delay.
  bool uses_watermarks = false;
  /// It commits for the sink that feeds it, and is named after that. Its snapshots are always aligned, since a restart
  /// removes any file that only a record in flight would tell of.
  bool commits_for_sink = false;

  /// Some of its results take earlier ones back.
  bool retracts = false;
  /// They do unless a user's filter has removed those.
  bool may_retract = false;
  /// It fails on a timestamp that is further than this from 1970.
  Millis furthest_time = max_time;
  std::vector<Edge> inputs;
  /// Set if its senders may pre-aggregate its records.
  std::shared_ptr<const Combining> combining;
  /// None for a sink, unless its rejected records are read.
  std::vector<PortSpec> ports;

  std::function<std::unique_ptr<Operator>(OperatorContext&)> make;
  /// Instead of `make`, for a source.
  std::function<std::unique_ptr<AnySource>()> source;
  TimeRules time;
  /// If set, it makes each turn of an instance. So a lock that its functions need is not taken for every record.
  void (*around_turn)(FunctionRef<void()> turn) = nullptr;
  OrderTraits order{};
  /// For a source: those that it meets wait for its end.
  bool read_first = false;
  /// For a source: it waits for the end of the vertex before it, its history, and is named after that.
  bool follows_history = false;
  /// For a sink: it is not one of Weir's.
  bool users_sink = false;
  /// Set if it is not the job's.
  std::optional<Language> language{};
  /// For a sink of files.
  std::string output_folder{};
};

/// Each vertex's inputs come before it.
struct Graph {
  std::string name;
  std::vector<Vertex> vertices;
  Language language = Language::cpp;
  /// What the page shows of its statements.
  std::string sql{};

  Language language_of(const Vertex& vertex) const { return vertex.language.value_or(language); }
};

}  // namespace weir::detail
