#pragma once

#include "core/src/dynamic.hpp"

// Dynamic values as text, and their fields by name.
namespace weir::detail {

/// As a C++ value of the like type is written. Bytes are in Base64, and a set is a list. Throws Error for an object.
void write_json(std::string& out, DynamicView value);
/// As the text of a table's cell: nothing for none, what is nested as JSON, and the rest without quotes.
void write_text(std::string& out, DynamicView value);
/// For a message, such as `the str "abc"`.
std::string describe_value(DynamicView value);

/// Finds a map's field by its exact name, else in any letter case. Either way, a name with dots may be a path.
std::optional<DynamicView> find_field(DynamicView record, std::string_view name);
/// The same, but throws ValueError with a predicate that lists the fields which there are.
DynamicView field_of(DynamicView record, std::string_view name);

}  // namespace weir::detail
