#pragma once

#include <cstring>

#include "formats/src/value_error.hpp"
#include "weir/detail/exact_number.hpp"
#include "weir/detail/time_zone.hpp"
#include "weir/text_format.hpp"

namespace weir::detail {

/// Whether a cell is empty, or is one of the usual spellings of null.
bool spells_null(std::string_view text);
/// These look through an optional.
bool is_time(const TypeInfo& type);
bool holds_decimals(const TypeInfo& type);
/// Whether a double would not do for a number that is read into it.
bool needs_digits(const TypeInfo& type);

/// Throws ValueError.
bool parse_boolean(std::string_view text);

struct WrittenTime;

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
  /// The same for a number as JSON spells it. It keeps every digit that the type can hold.
  void store_digits(std::string_view digits, const TypeInfo& type, void* value) const;
  /// The same for the commonest kinds of number and field, without a call. False if it is not one of those.
  [[gnu::always_inline]] bool store_quickly(std::int64_t whole, const TypeInfo& type, void* value) const {
    if (type.kind == Kind::time) {
      if (!is_plain_time(whole)) return false;
      *static_cast<Timestamp*>(value) = timestamp(whole);
    } else if (type.kind == Kind::signed_integer && type.width == sizeof whole) {
      std::memcpy(value, &whole, sizeof whole);
    } else if (type.kind == Kind::optional && type.element->kind == Kind::number && nulls_.empty()) {
      *static_cast<std::optional<Number>*>(value) = Number::of(whole);
    } else if (type.kind == Kind::optional && type.element->kind == Kind::exact_number && nulls_.empty()) {
      *static_cast<std::optional<ExactNumber>*>(value) = ExactNumber::of(Number::of(whole));
    } else {
      return false;
    }
    return true;
  }

  Number parse_number(std::string_view text) const;
  /// A number's digits as they are, with a point for its decimal mark and no separators of thousands.
  std::string plain_spelling(std::string_view text) const { return parse_spelled_number(text).plain; }
  Millis parse_time(std::string_view text) const { return parse_precise_time(text).millis; }
  Millis time_of(const Number& number) const {
    if (number.whole && is_plain_time(number.integer)) return number.integer;
    return time_format_.empty() ? epoch_time(number) : parse_time(to_json(number));
  }
  PreciseTime parse_precise_time(std::string_view text) const;

private:
  struct SpelledNumber {
    Number number;
    std::string plain;
  };

  bool is_plain_time(std::int64_t whole) const {
    return time_unit_ == TimeUnit::milliseconds && time_format_.empty() && whole >> 54 == 0;
  }
  SpelledNumber parse_spelled_number(std::string_view text) const;
  bool means_null(std::optional<Number> number, const TypeInfo& optional) const;
  Millis epoch_time(Number number) const;
  PreciseTime resolve(const WrittenTime& time, std::string_view text) const;
  Millis offset_in_zone(const WrittenTime& time, std::string_view text) const;

  TimeUnit time_unit_;
  TimeZone zone_;
  std::string time_format_;
  DecimalMark decimal_mark_;
  std::vector<std::string> nulls_;
  /// So that it takes the log's lock only once.
  mutable bool warned_of_year_ = false;
  mutable Millis repeated_hour_warned_of_ = min_time;
};

}  // namespace weir::detail
