#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "weir/detail/codec.hpp"

// Values that carry their own types, for languages whose programs declare none. They are plain bytes, so Weir moves,
// compares and saves them without the language's help. docs/checkpoint-format.md has the layout.
namespace weir::detail {

/// Checkpoints hold these numbers: add at the end only.
enum class DynamicType : std::uint8_t {
  none,
  no,
  yes,
  // Eight bytes each. Times count microseconds from 1970 or from midnight, and dates count days.
  integer,
  real,
  instant,
  local_time,
  date,
  time_of_day,
  duration,
  // A length and so many bytes. Numbers are their digits.
  text,
  bytes,
  decimal,
  big_integer,
  /// An instant, and the microseconds by which its zone is ahead of UTC.
  zoned_time,
  /// An object in its language's own form.
  opaque,
  // Four bytes of length, and values that fill so many. A map has keys and values in turn.
  list,
  tuple,
  set,
  frozen_set,
  map,
};

inline constexpr std::int64_t micros_per_milli = 1000;
inline constexpr std::int64_t micros_per_day = 86'400'000'000;

/// One value within some bytes, which must outlive it. A caller uses only the functions for its type.
class DynamicView {
public:
  /// The values within a list, tuple, set or map.
  class Items {
  public:
    explicit Items(std::string_view rest) : rest_{rest} {}
    bool empty() const { return rest_.empty(); }
    DynamicView take() { return DynamicView::take(rest_); }

  private:
    std::string_view rest_;
  };

  DynamicView() = default;

  /// Removes the first value from `in`.
  [[gnu::always_inline]] static DynamicView take(std::string_view& in) {
    DynamicView view;
    const char* const start = in.data();
    const auto type = static_cast<DynamicType>(take_bytes(in, 1)[0]);
    std::uint64_t length = type >= DynamicType::integer ? sizeof(std::int64_t) : 0;
    if (type >= DynamicType::list) length = from_bytes<std::uint32_t>(take_bytes(in, sizeof(std::uint32_t)));
    else if (type >= DynamicType::text) length = take_length(in);
    view.content_ = take_bytes(in, length);
    view.encoded_ = {start, in.data()};
    return view;
  }

  DynamicType type() const { return static_cast<DynamicType>(encoded_[0]); }
  bool is_none() const { return type() == DynamicType::none; }
  bool has_items() const { return type() >= DynamicType::list; }
  /// Also of a time, date or duration, and a zoned time's instant.
  std::int64_t integer() const { return from_bytes<std::int64_t>(content_.substr(0, sizeof(std::int64_t))); }
  std::int64_t zone_offset() const { return from_bytes<std::int64_t>(content_.substr(sizeof(std::int64_t))); }
  double real() const { return from_bytes<double>(content_); }
  std::string_view text() const { return content_; }
  Items items() const { return Items{content_}; }
  std::string_view encoded() const { return encoded_; }

private:
  std::string_view encoded_{"\0", 1};
  std::string_view content_;
};

/// One value. It is built by appending: a container is opened, given its items, and closed.
struct Dynamic {
  static constexpr bool is_dynamic = true;

  /// Empty stands for none.
  std::string bytes;
  WEIR_FIELDS(Dynamic, bytes)

  static Dynamic of(DynamicView value) { return {std::string{value.encoded()}}; }
  DynamicView view() const {
    std::string_view in = bytes;
    return in.empty() ? DynamicView{} : DynamicView::take(in);
  }

  DynamicType type() const { return static_cast<DynamicType>(bytes[0]); }

  void add(DynamicView value) { bytes += value.encoded(); }
  void add_none() { bytes += static_cast<char>(DynamicType::none); }
  void add_boolean(bool value) { bytes += static_cast<char>(value ? DynamicType::yes : DynamicType::no); }
  void add_integer(std::int64_t value, DynamicType type = DynamicType::integer) {
    std::array<char, 1 + sizeof value> whole{static_cast<char>(type)};
    std::memcpy(&whole[1], &value, sizeof value);
    bytes.append(whole.data(), whole.size());
  }
  void add_real(double value) { add_integer(std::bit_cast<std::int64_t>(value), DynamicType::real); }
  void add_text(std::string_view text, DynamicType type = DynamicType::text) {
    constexpr std::size_t longest_with_one_length_byte = 127;
    if (text.size() > longest_with_one_length_byte) return add_long_text(text, type);
    // One call costs less than three.
    std::array<char, 2 + longest_with_one_length_byte> whole;
    whole[0] = static_cast<char>(type);
    whole[1] = static_cast<char>(text.size());
    bytes.append(whole.data(), 2 + text.copy(&whole[2], text.size()));
  }
  void add_long_text(std::string_view text, DynamicType type) {
    bytes += static_cast<char>(type);
    put_length(bytes, text.size());
    bytes += text;
  }
  void add_zoned_time(std::int64_t instant, std::int64_t offset);
  /// Past what microseconds can hold, as the ends of a global window are, it adds the furthest instant.
  void add_millis(Millis time);
  /// For digits with an optional minus sign.
  void add_whole_number(std::string_view digits);

  /// Returns what `close` needs.
  std::size_t open(DynamicType type) {
    encode(bytes, std::pair{type, std::uint32_t{0}});
    return bytes.size();
  }
  void close(std::size_t opened);

  /// Keys are equal just if their bytes are: see `make_key`.
  friend bool operator==(const Dynamic&, const Dynamic&) = default;
  friend bool operator<(const Dynamic& a, const Dynamic& b);
};

/// A total order, in which numbers of all types are in order of size. NaN is the highest number.
int compare(DynamicView a, DynamicView b);
/// Whether that order means something for the two: both are numbers, or both texts, and so on.
bool are_comparable(DynamicView a, DynamicView b);

/// Respells a value so that equal ones have equal bytes: 1.0 becomes 1, and a zoned time its instant.
void make_key(Dynamic& value);

/// The milliseconds since 1970 of a time or date. One without a zone is taken to be in UTC.
std::optional<Millis> millis_of(DynamicView time);

/// As Python calls it, for messages.
std::string_view name_of(DynamicType type);

}  // namespace weir::detail
