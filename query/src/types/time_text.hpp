#pragma once

#include "calendar.hpp"

// Dates and times to and from text, in SQL's spellings and by Java's patterns.
namespace weir::detail::query {

/// "2024-01-31", "13:45:00" or both, with all the digits of the type's precision.
void write_moment(std::string& out, Moment moment, const DataType& type, char separator = ' ');

// These take fields of one digit too, and give nothing for any other text.

std::optional<Moment> read_date(std::string_view text);
std::optional<Moment> read_time(std::string_view text);
/// The time may be left out.
std::optional<Moment> read_timestamp(std::string_view text, char separator = ' ');

/// A pattern of Java's DateTimeFormatter, such as "yyyy-MM-dd HH:mm", in English.
class TimePattern {
public:
  /// Throws ValueError.
  explicit TimePattern(std::string_view pattern);

  /// `offset` is that of the zone in which the time is local.
  void write(std::string& out, Moment local, Millis offset) const;

  /// All local times within one such period are written alike. Zero if it shows fractions of a second.
  Millis resolution() const;

  struct Parsed {
    Moment local;
    std::optional<Millis> offset;
  };
  /// As Java's SimpleDateFormat, `lenient` takes fields out of their range, and text after the pattern's end.
  std::optional<Parsed> read(std::string_view text, bool lenient) const;

private:
  struct Part {
    /// Zero for text that stands as it is.
    char letter = 0;
    std::size_t count = 0;
    std::string text;
  };

  std::vector<Part> parts_;
};

}  // namespace weir::detail::query
