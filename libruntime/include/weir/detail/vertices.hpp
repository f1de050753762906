#pragma once

#include "weir/detail/aggregate_name.hpp"
#include "weir/detail/any_sink.hpp"
#include "weir/detail/any_source.hpp"
#include "weir/detail/combiner_kernel.hpp"
#include "weir/detail/graph_cursor.hpp"
#include "weir/detail/join_kernel.hpp"
#include "weir/detail/pane_kernel.hpp"
#include "weir/detail/session_kernel.hpp"
#include "weir/detail/slice_kernel.hpp"
#include "weir/detail/time_rules.hpp"

// Adds each kind of vertex to a graph, and returns its first output. None of this is a template: a stream's calls only
// bring the record types, and a way to make the typed operator or kernel.
namespace weir::detail {

struct Combining;

/// Makes a `Made{context, arguments...}` for each instance, each with its own copy of the arguments.
template <class Base, class Made, class... Arguments>
std::function<std::unique_ptr<Base>(OperatorContext&)> factory(Arguments... arguments) {
  return [... arguments = std::move(arguments)](OperatorContext& context) {
    return std::unique_ptr<Base>{new Made(context, arguments...)};
  };
}

/// An input of an operator that can have state, timers and windows.
struct Input {
  Cursor cursor;
  /// Null for an input without keys.
  std::shared_ptr<const Partitioner> partitioner = nullptr;
  /// All its records have the same key, so the operator runs as one instance.
  bool single = false;
};

Cursor add_source(const std::shared_ptr<Graph>& graph, const RecordType& type, const TimeRules& time,
                  std::function<std::unique_ptr<AnySource>()> make);
/// The same for two sources, of which the first has the records before `seam`, and the second the rest.
Cursor add_history_then_live(const Cursor& history, const Cursor& live, Timestamp seam);
Cursor add_sink(const Cursor& input, bool blocking, std::function<std::unique_ptr<AnySink>()> make);
Cursor add_timestamps(const Cursor& input, const RecordType& type, const TimeRules& rules);

/// An operator that does not act on watermarks.
Cursor add_transformation(const Cursor& input, const char* kind, const RecordType& out, MakeOperator make);
Cursor add_async_map(const Cursor& input, const RecordType& out, MakeOperator make, bool ordered);
/// One that may.
Cursor add_function(const Input& input, const char* kind, const RecordType& out, MakeOperator make);
Cursor add_two_input_function(const Input& left, const Input& right, const RecordType& out, MakeOperator make);

struct WindowTypes {
  RecordType in;
  RecordType out;
  /// Its output is WindowResults, and not what a user's function makes of them.
  bool emits_results = false;
  bool takes_any_order = false;
};

/// Ties the state of the vertex that made `output` to its aggregate. Throws UsageError if `input` carries retractions
/// that the aggregate would take for records.
Cursor name_aggregate(const Input& input, const Cursor& output, const AggregateName& name);

/// Throws UsageError if the windows make no sense, or need timestamps that the input lacks. It comes before the rest.
void check_window(const Input& input, const WindowSpec& spec);
/// `combining` may be null.
Cursor add_sliced_window(const Input& input, const WindowSpec& spec, const WindowTypes& types, MakeSliceKernel make,
                         const std::shared_ptr<const Combining>& combining);
Cursor add_session_window(const Input& input, const WindowSpec& spec, const WindowTypes& types, MakeSessionKernel make);
Cursor add_general_window(const Input& input, const WindowSpec& spec, const WindowTypes& types, MakePaneKernel make);

enum class Combine : std::uint8_t { where_it_pays, always };
std::shared_ptr<const Combining> combine_slices(Combine when, const WindowSpec& spec, const PartialsSpec& partials,
                                                MakeCombinerKernel make);

struct JoinTypes {
  RecordType left;
  RecordType right;
  RecordType out;
};

Cursor add_interval_join(const Input& left, const Input& right, Duration lower, Duration upper, const JoinTypes& types,
                         MakeJoinKernel make);

}  // namespace weir::detail
