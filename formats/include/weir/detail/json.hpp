#pragma once

#include <string>
#include <string_view>

#include "weir/detail/type_info.hpp"

namespace weir::detail {

void write_json(std::string& out, const TypeInfo& type, const void* value);
void write_json_string(std::string& out, std::string_view text);

/// A value as the text of a table's cell: strings and times bare, nothing for null, the rest as JSON.
void write_text(std::string& out, const TypeInfo& type, const void* value);

void read_json(std::string_view text, const TypeInfo& type, void* value);

}  // namespace weir::detail
