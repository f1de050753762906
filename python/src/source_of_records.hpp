#pragma once

#include "graph.hpp"
#include "weir/detail/built_in.hpp"

namespace weir::detail::python {

/// A source of any record type, with the way to Dynamic records.
struct SourceOfRecords {
  /// Gives the batch's own record if that is one, and else makes it in `spare`, which is empty.
  using RecordAt = Dynamic& (*)(Batch& batch, std::size_t index, Dynamic& spare);

  BuiltInSource source;
  RecordType type;
  RecordAt record_at;
};

inline Dynamic& own_record_at(Batch& batch, std::size_t index, Dynamic& /*spare*/) {
  return values_of<Dynamic>(batch)[index];
}

/// From a weir.EventTime, or None. `reads_time` says that the records are DynamicRows whose time is set.
TimeRules time_rules_of(const Host& host, nb::handle spec, SourceOfRecords::RecordAt record_at, bool reads_time);

/// `adapter` is a weir._sources.SourceAdapter.
SourceOfRecords own_source(const Host& host, nb::handle adapter);

}  // namespace weir::detail::python
