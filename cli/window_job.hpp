#pragma once

#include <weir/weir.hpp>

namespace cli {

/// What `weir window` needs of a row. `whole` is filled only if late rows are written.
struct Row {
  std::string key;
  weir::Timestamp time;
  std::optional<weir::Number> value;
  weir::Json whole;
};
WEIR_RECORD(Row, key, time, value, whole);

/// Count, sum, min and max. Whole numbers are summed exactly, whatever fractions stand among them.
struct Statistics {
  struct Accumulator {
    std::int64_t count = 0;
    std::int64_t values = 0;
    std::int64_t whole_sum = 0;
    double fraction_sum = 0;
    bool fractions = false;
    weir::Number min;
    weir::Number max;
    WEIR_FIELDS(Accumulator, count, values, whole_sum, fraction_sum, fractions, min, max)
  };

  static void add(Accumulator& total, const Row& row) {
    if (!row.value) {
      ++total.count;
      return;
    }
    const weir::Number value = *row.value;
    merge(total, {.count = 1,
                  .values = 1,
                  .whole_sum = value.integer,
                  .fraction_sum = value.whole ? 0 : value.real,
                  .fractions = !value.whole,
                  .min = value,
                  .max = value});
  }

  [[gnu::always_inline]] static void merge(Accumulator& total, const Accumulator& other) {
    total.count += other.count;
    if (other.values == 0) return;
    if (total.values == 0 || other.min < total.min) total.min = other.min;
    if (total.values == 0 || total.max < other.max) total.max = other.max;
    total.values += other.values;
    total.fraction_sum += other.fraction_sum;
    total.fractions = total.fractions || other.fractions;
    if (__builtin_add_overflow(total.whole_sum, other.whole_sum, &total.whole_sum)) [[unlikely]] {
      throw_overflow();
    }
  }

  [[noreturn, gnu::noinline]] static void throw_overflow() {
    throw weir::Error{"a sum of whole numbers does not fit in 64 bits. Write them as fractions, or in a larger unit."};
  }

  static const Accumulator& result(const Accumulator& total) { return total; }
};

/// Formats a firing as the line that the command prints.
struct FormatResult {
  bool keyed = false;
  bool valued = false;
  bool changelog = false;

  void operator()(const Statistics::Accumulator& total, weir::WindowContext<std::string, weir::Json>& context) const;
};

struct WindowChoice {
  enum class Kind : std::uint8_t { tumbling, sliding, session };
  Kind kind = Kind::tumbling;
  weir::Duration size{};
  weir::Duration slide{};
  weir::Duration lateness{};
  /// Set if windows of whole days follow its calendar.
  std::string zone;
};

using Results = weir::WindowStream<weir::Json, Row>;

// In two files, which compile side by side.
Results fast_windows(const weir::Stream<Row>& rows, const WindowChoice& choice, FormatResult format);
Results general_windows(const weir::Stream<Row>& rows, const WindowChoice& choice, FormatResult format);

}  // namespace cli
