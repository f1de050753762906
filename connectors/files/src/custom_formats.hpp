#pragma once

#include "file_inputs.hpp"
#include "weir/files.hpp"

// The file connectors, for a caller that brings its own format.
namespace weir::detail {

BuiltInSource files_in_own_format(const std::vector<std::string>& paths, const RecordType& type, OwnFormat format);

/// Called once for each instance.
using MakeEncoder = std::function<std::unique_ptr<Encoder>(const RecordType& type)>;
enum class StandardStream : std::uint8_t { output, error };

BuiltInSink print_in_own_format(MakeEncoder make, StandardStream stream = StandardStream::output);

}  // namespace weir::detail
