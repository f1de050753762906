#include "column_fitter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/uuid/uuid_io.hpp>

#include "column_text.hpp"
#include "csv_cells.hpp"
#include "format.hpp"
#include "text.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

bool is_interval(const DataType& type) {
  return type.id() == TypeId::interval_day_time || type.id() == TypeId::interval_year_month;
}

bool counts_ticks(const DataType& type) { return type.is_timestamp() || type.id() == TypeId::time; }

Column column_of_nulls(const DataType& type, std::size_t size) {
  Column nulls{type};
  nulls.pad_with_nulls(size);
  return nulls;
}

}  // namespace

std::optional<std::size_t> find_name(std::span<const Field> fields, std::string_view name) {
  auto found = std::ranges::find(fields, name, &Field::name);
  if (found == fields.end())
    found = std::ranges::find_if(fields, [&](const Field& field) { return same_name(field.name, name); });
  return found == fields.end() ? std::nullopt : std::optional<std::size_t>{found - fields.begin()};
}

ColumnFitter::ColumnFitter(const DataType& stored, DataType wanted, const TextFormat& spelling)
    : wanted_{std::move(wanted)}, way_{choose_way(stored)} {
  if (stored.id() == TypeId::timestamp && wanted_.is_timestamp() && !spelling.time_zone.empty()) {
    zone_.emplace(spelling.time_zone);
    way_ = Way::ticks;
  }
  const bool counts_millis = spelling.time_unit == TimeUnit::milliseconds && spelling.time_format.empty();
  if (stored.id() == TypeId::bigint && wanted_.is_timestamp() && wanted_.precision() == 3 && counts_millis)
    way_ = Way::same_bits;
  if (way_ == Way::fields || way_ == Way::items) fit_parts(stored, spelling);
  if (stored.holds_characters() && wanted_.is_nested()) {
    way_ = Way::json;
    parsed_ = std::make_unique<ColumnBatch>(make_schema({{"value", wanted_}}));
    json_ = make_decoder(Format::json, record_type(parsed_->schema()), {});
  }
  if (way_ != Way::text || stored.id() == TypeId::null) return;
  if (wanted_.is_nested() || (stored.is_nested() && !wanted_.holds_characters()))
    throw ValueError{
        fmt::format("is {}, which cannot be read as {}", stored.or_null().text(), wanted_.or_null().text())};
  // Only text is spelled in the user's way.
  parser_ = std::make_unique<ColumnValueParser>(
      stored.holds_characters() ? spelling : TextFormat{.time_unit = spelling.time_unit});
}

ColumnFitter::Way ColumnFitter::choose_way(const DataType& stored) {
  const bool same_id = stored.id() == wanted_.id();
  if (stored.or_null() == DataType::binary(sizeof(boost::uuids::uuid)) && wanted_.holds_characters()) return Way::uuid;
  if (stored.layout() == Layout::text && wanted_.layout() == Layout::text)
    return wanted_.holds_characters() && !stored.holds_characters() ? Way::bytes : Way::same_bits;
  if (stored.layout() == Layout::fields && same_id) return Way::fields;
  if (stored.layout() == Layout::list && wanted_.layout() == Layout::list)
    return stored.fields().size() == wanted_.fields().size() ? Way::items : Way::text;
  if (counts_ticks(stored) && (same_id || (stored.is_timestamp() && wanted_.is_timestamp()))) {
    multiplier_ = std::max<std::int64_t>(wanted_.ticks_per_second() / stored.ticks_per_second(), 1);
    divisor_ = std::max<std::int64_t>(stored.ticks_per_second() / wanted_.ticks_per_second(), 1);
    step_ = wanted_.ticks_per_second() / static_cast<std::int64_t>(power_of_ten(wanted_.precision()));
    return multiplier_ * divisor_ == 1 && stored.precision() <= wanted_.precision() ? Way::same_bits : Way::ticks;
  }
  if (same_id) {
    const bool fits = stored.scale() == wanted_.scale() && stored.precision() <= wanted_.precision();
    return fits && stored.id() != TypeId::null ? Way::same_bits : Way::text;
  }
  const auto is_a_count = [](const DataType& type) {
    return is_integer_type(type) || is_interval(type) || type.id() == TypeId::date || type.id() == TypeId::time;
  };
  const bool counts_alike = (is_integer_type(stored) && is_a_count(wanted_)) ||
                            (is_integer_type(wanted_) && (is_a_count(stored) || stored.is_timestamp()));
  if (counts_alike) return stored.width() == wanted_.width() ? Way::same_bits : Way::integer;
  return stored.id() == TypeId::float32 && wanted_.id() == TypeId::float64 ? Way::floating : Way::text;
}

void ColumnFitter::fit_parts(const DataType& stored, const TextFormat& spelling) {
  for (const Field& field : wanted_.fields()) {
    const auto place = way_ == Way::items ? parts_.size() : find_name(stored.fields(), field.name);
    Part& part = parts_.emplace_back();
    if (!place && field.type.nullable()) continue;
    if (!place) throw ValueError{"has no field " + quote(field.name)};
    try {
      part = {*place, std::make_unique<ColumnFitter>(stored.fields()[*place].type, field.type, spelling)};
    } catch (const ValueError& error) {
      throw ValueError{
          fmt::format("has {} that {}", way_ == Way::items ? "an item" : "a field " + quote(field.name), error.cause)};
    }
  }
}

std::int64_t ColumnFitter::fitted_integer(std::int64_t value) const {
  const std::int64_t above_width = value >> (8 * wanted_.width() - 1);
  if (above_width == 0 || above_width == -1) return value;
  throw ValueError{fmt::format("is out of range for {}: {}", wanted_.or_null().text(), value)};
}

std::int64_t ColumnFitter::fitted_ticks(std::int64_t ticks) const {
  if (divisor_ > 1) ticks = floor_divide(ticks, divisor_);
  bool overflows = __builtin_mul_overflow(ticks, multiplier_, &ticks);
  if (zone_ && !overflows) {
    const std::int64_t per_milli = wanted_.ticks_per_second() / 1000;
    const Millis local = floor_divide(ticks, per_milli);
    overflows = __builtin_add_overflow(ticks, (zone_->from_local(local) - local) * per_milli, &ticks);
  }
  if (step_ > 1 && !overflows) overflows = __builtin_mul_overflow(floor_divide(ticks, step_), step_, &ticks);
  if (overflows) throw ValueError{"is out of range for " + wanted_.or_null().text()};
  return ticks;
}

void ColumnFitter::append(const Column& from, std::size_t row, Column& to) {
  if (from.is_null(row) || from.layout() == Layout::none) ColumnValueParser::append_null(to);
  else append_present(from, row, to);
}

void ColumnFitter::append_range(Column& from, std::size_t first, std::size_t last, Column& to) {
  if (to.size() == 0 && last - first == from.size()) return void(to = convert(from.share()));
  if (way_ == Way::same_bits && (wanted_.nullable() || !from.may_have_nulls()))
    return to.append_range(from, first, last);
  Column part{from.type()};
  part.append_range(from, first, last);
  to.append_range(convert(std::move(part)), 0, last - first);
}

void ColumnFitter::append_present(const Column& from, std::size_t row, Column& to) {
  switch (way_) {
    case Way::same_bits:
      if (from.layout() == Layout::text) return to.append_text(from.text(row));
      if (from.layout() == Layout::bits) return to.append_boolean(from.boolean(row));
      if (from.width() == sizeof(Int128)) return to.append(from.values<Int128>()[row]);
      if (wanted_.id() == TypeId::float64) return to.append(from.values<double>()[row]);
      if (wanted_.id() == TypeId::float32) return to.append(from.values<float>()[row]);
      return to.append_integer(from.integer(row));
    case Way::integer: return to.append_integer(fitted_integer(from.integer(row)));
    case Way::ticks: return to.append_integer(fitted_ticks(from.integer(row)));
    case Way::floating: return to.append(double{from.values<float>()[row]});
    case Way::bytes: check_is_text(from.text(row)); return to.append_text(from.text(row));
    case Way::uuid: {
      boost::uuids::uuid id{};
      std::ranges::copy(from.text(row), id.begin());
      return to.append_text(to_string(id));
    }
    case Way::fields: return append_fields(from, row, to);
    case Way::items:
      for (std::size_t item = from.items(row).from; item < from.items(row).to; ++item) {
        for (std::size_t i = 0; i < parts_.size(); ++i) parts_[i].fitter->append(from.children()[i], item, to.child(i));
      }
      return to.finish_list();
    case Way::json: return append_json(from.text(row), to);
    case Way::text:
      text_.clear();
      write_text(text_, from, row);
      return parser_->append_text(text_, to);
  }
}

void ColumnFitter::append_fields(const Column& from, std::size_t row, Column& to) {
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    try {
      if (parts_[i].fitter) parts_[i].fitter->append(from.children()[parts_[i].stored], row, to.child(i));
      else to.child(i).append_null();
    } catch (const ValueError& error) {
      throw ValueError{fmt::format("has a field {} that {}", quote(wanted_.fields()[i].name), error.cause)};
    }
  }
  to.finish_row();
}

void ColumnFitter::append_json(std::string_view json, Column& to) {
  parsed_->clear();
  const auto error = json_->decode_message(fmt::format(R"({{"value":{}}})", json), *parsed_);
  if (error || parsed_->size() != 1)
    throw ValueError{fmt::format("is not {} in JSON: {}", wanted_.or_null().text(), quote(json))};
  to.append_range(parsed_->column(0), 0, 1);
}

void ColumnFitter::convert_children(Column::Parts& parts) {
  std::vector<Column> children;
  children.reserve(parts_.size());
  for (const Part& part : parts_) {
    children.push_back(part.fitter ? part.fitter->convert(parts.children[part.stored].share())
                                   : column_of_nulls(wanted_.fields()[children.size()].type, parts.size));
  }
  parts.children = std::move(children);
}

Column ColumnFitter::convert(Column from) {
  if (from.may_have_nulls()) from.drop_needless_validity();
  const bool keeps_layout = way_ == Way::same_bits || way_ == Way::fields || way_ == Way::items;
  if (keeps_layout && (wanted_.nullable() || !from.may_have_nulls())) {
    Column::Parts parts = std::move(from).take_parts();
    convert_children(parts);
    return {wanted_, std::move(parts)};
  }
  Column to{wanted_};
  const bool is_wide = wanted_.width() == sizeof(std::int64_t) && !from.may_have_nulls();
  if (is_wide && way_ == Way::ticks && from.width() == sizeof(std::int64_t)) {
    std::ranges::transform(from.values<std::int64_t>(), to.extend<std::int64_t>(from.size()).begin(),
                           [this](std::int64_t ticks) { return fitted_ticks(ticks); });
  } else if (is_wide && way_ == Way::integer && from.width() == sizeof(std::int32_t)) {
    std::ranges::copy(from.values<std::int32_t>(), to.extend<std::int64_t>(from.size()).begin());
  } else {
    for (std::size_t row = 0; row < from.size(); ++row) append(from, row, to);
  }
  return to;
}

}  // namespace weir::detail
