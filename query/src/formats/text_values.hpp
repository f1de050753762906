#pragma once

#include "core/src/column.hpp"

namespace weir::detail::query {

/// Appends a value that is not nested, from its text in Flink's CSV or JSON. `time_separator` stands between a
/// timestamp's date and time. Returns false if it appended NULL for a decimal that does not fit.
///
/// Throws ValueError with a predicate.
bool append_parsed(std::string_view text, Column& column, char time_separator = ' ');

/// The counterpart, without quotes.
void write_plain(std::string& out, const Column& column, std::size_t row, char time_separator = ' ');

/// For a value that `append_parsed` made NULL.
std::string decimal_overflow(std::string_view text, const DataType& type);

/// Only for the usual spelling, "2024-01-31 13:45:00" with up to three more digits.
std::optional<Millis> read_usual_timestamp(std::string_view text, char separator);

}  // namespace weir::detail::query
