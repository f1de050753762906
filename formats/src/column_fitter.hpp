#pragma once

#include "core/src/column_batch.hpp"
#include "formats/src/column_value_parser.hpp"
#include "formats/src/decoder.hpp"

namespace weir::detail {

/// The place of the field that has this name, else this name in another letter case.
std::optional<std::size_t> find_name(std::span<const Field> fields, std::string_view name);

/// Turns values of the type that a file has into those of the type that a job wants.
///
/// A number that does not fit is refused, never rounded, and a time loses the digits past the wanted precision. A ROW's
/// fields go by name. Between unlike types a value goes as its text would. Throws ValueError with a predicate.
class ColumnFitter {
public:
  /// Throws if no value could fit.
  ColumnFitter(const DataType& stored, DataType wanted, const TextFormat& spelling);

  /// After a throw, `to` may have an unfinished value.
  void append(const Column& from, std::size_t row, Column& to);
  void append_range(Column& from, std::size_t first, std::size_t last, Column& to);
  /// All at once, and without a copy where the two types are laid out alike.
  Column convert(Column from);

private:
  enum class Way : std::uint8_t { same_bits, integer, ticks, floating, bytes, uuid, fields, items, text, json };

  Way choose_way(const DataType& stored);
  void fit_parts(const DataType& stored, const TextFormat& spelling);
  std::int64_t fitted_integer(std::int64_t value) const;
  std::int64_t fitted_ticks(std::int64_t ticks) const;
  void append_present(const Column& from, std::size_t row, Column& to);
  void append_fields(const Column& from, std::size_t row, Column& to);
  void append_json(std::string_view json, Column& to);
  void convert_children(Column::Parts& parts);

  DataType wanted_;
  /// For ticks. At most one of the first two is above 1.
  std::int64_t multiplier_ = 1;
  std::int64_t divisor_ = 1;
  std::int64_t step_ = 1;
  /// Set if stored times are on this zone's wall clock.
  std::optional<TimeZone> zone_;
  Way way_;
  /// For each wanted child that is stored: where, and how it is fitted.
  struct Part {
    std::size_t stored = 0;
    std::unique_ptr<ColumnFitter> fitter;
  };
  std::vector<Part> parts_;
  std::unique_ptr<ColumnValueParser> parser_;
  std::string text_;
  /// For text that is read as a nested value.
  std::unique_ptr<Decoder> json_;
  std::unique_ptr<ColumnBatch> parsed_;
};

/// The quotient, rounded down.
constexpr std::int64_t floor_divide(std::int64_t value, std::int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

inline bool is_integer_type(const DataType& type) {
  return type.id() >= TypeId::tinyint && type.id() <= TypeId::bigint;
}

}  // namespace weir::detail
