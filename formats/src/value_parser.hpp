#pragma once

#include <cstring>

#include "formats/src/value_error.hpp"
#include "weir/detail/time_zone.hpp"
#include "weir/text_format.hpp"

namespace weir::detail {

/// Whether a cell is empty, or is one of the usual spellings of null.
bool spells_null(std::string_view text);
/// Throws ValueError.
bool parse_boolean(std::string_view text);

/// Reads single values from text. Throws ValueError.
class ValueParser {
public:
  struct PreciseTime {
    Millis millis = 0;
    /// What a written time has past the millisecond. That of an epoch number is not kept.
    Nanos nanos = 0;
  };

  explicit ValueParser(const TextFormat& format);

  void parse(std::string_view text, const TypeInfo& type, void* value) const;
  /// Stores a number as whatever kind `type` is.
  void store(Number number, const TypeInfo& type, void* value) const;
  /// The same for the commonest kinds of number and field, without a call. False if it is not one of those.
  [[gnu::always_inline]] bool store_quickly(std::int64_t whole, const TypeInfo& type, void* value) const {
    if (type.kind == Kind::time) {
      if (time_unit_ != TimeUnit::milliseconds || !time_format_.empty() || whole >> 60 != 0) return false;
      *static_cast<Timestamp*>(value) = timestamp(whole);
    } else if (type.kind == Kind::signed_integer && type.width == sizeof whole) {
      std::memcpy(value, &whole, sizeof whole);
    } else if (type.kind == Kind::optional && type.element->kind == Kind::number) {
      *static_cast<std::optional<Number>*>(value) = Number::of(whole);
    } else {
      return false;
    }
    return true;
  }

  Number parse_number(std::string_view text) const;
  /// A number's digits as they are, with a point for its decimal mark and no separators of thousands.
  std::string plain_spelling(std::string_view text) const { return parse_spelled_number(text).plain; }
  Millis parse_time(std::string_view text) const { return parse_precise_time(text).millis; }
  PreciseTime parse_precise_time(std::string_view text) const;

private:
  struct SpelledNumber {
    Number number;
    std::string plain;
  };

  SpelledNumber parse_spelled_number(std::string_view text) const;
  Millis epoch_time(Number number) const;

  TimeUnit time_unit_;
  TimeZone zone_;
  std::string time_format_;
  DecimalMark decimal_mark_;
};

}  // namespace weir::detail
