#pragma once

#include "core/src/dynamic.hpp"
#include "formats/src/encoder.hpp"
#include "weir/detail/built_in.hpp"

// For sinks that want named columns. A record is laid flat as a C++ one is: "window.start" and "key.0" are columns, and
// a record that is no dict or tuple has the one column "value".
namespace weir::detail::python {

/// Its header is the first record's columns. A later record may lack some, and fails the job if it has others.
std::unique_ptr<Encoder> flat_csv_encoder();

/// Runs one of the sinks that overwrite by key, which want to know their columns beforehand. It is opened at the first
/// record, and anew when a record brings another column or a wider type.
std::unique_ptr<AnySink> sink_with_found_columns(const BuiltInSink& sink, std::string kind);

}  // namespace weir::detail::python
