#include "json_line_reader.hpp"

#include <simdjson.h>

#include <charconv>

#include "formats/src/text.hpp"
#include "text_values.hpp"

namespace weir::detail::query {
namespace {

[[gnu::always_inline]] inline std::size_t leading_digits(std::uint64_t word) {
  return static_cast<std::size_t>(std::countr_zero(first_non_digit(word))) / 8;
}

/// Returns where it ends, or null. Numbers of any length up to 15 digits take the same branches.
[[gnu::always_inline]] inline const char* read_whole_number(const char* at, std::int64_t& number) {
  static constexpr std::array<std::uint64_t, 8> powers{1, 10, 100, 1000, 10'000, 100'000, 1'000'000, 10'000'000};
  constexpr std::size_t longest = 21;
  const char* const digits = at + (*at == '-' ? 1 : 0);
  const std::uint64_t head = word_at(digits);
  const std::uint64_t tail = word_at(digits + 8);
  const std::size_t in_head = leading_digits(head);
  const std::size_t in_tail = leading_digits(tail) * (in_head / 8);
  if (in_head == 0 || (*digits == '0' && in_head > 1)) return nullptr;
  if (in_tail == 8) [[unlikely]] {
    const auto [end, error] = std::from_chars(at, at + longest, number);
    return error == std::errc{} ? end : nullptr;
  }
  const std::uint64_t of_tail = value_of_digits(tail << (32 - 4 * in_tail) << (32 - 4 * in_tail), 8);
  const auto magnitude = static_cast<std::int64_t>(value_of_digits(head, in_head) * powers[in_tail] + of_tail);
  number = digits == at ? magnitude : -magnitude;
  return digits + in_head + in_tail;
}

/// The milliseconds of a text such as `:59.123` and a quote, or a negative number for any other.
[[gnu::always_inline]] inline Millis read_seconds(const char* at) {
  const std::uint64_t values = word_at(at) ^ word_at(":00.000\"");
  const std::uint64_t room = word_at("\x7f\x7a\x76\x7f\x76\x76\x76\x7f");
  if (((values | (values + room)) & top_bits) != 0) return -1;
  const auto digit = [values](unsigned place) { return static_cast<Millis>(values >> 8 * place & 15); };
  return digit(1) * 10'000 + digit(2) * 1000 + digit(4) * 100 + digit(5) * 10 + digit(6);
}

}  // namespace

JsonLineReader::JsonLineReader(const FormatFields& fields, JsonRules rules)
    : time_separator_{rules.time_separator},
      general_{fields, {.time_separator = rules.time_separator}, nulled_},
      shapes_{fields, general_.members()},
      usable_{!rules.needs_all_fields && shapes_.targets().size() <= JsonLineShapes::most_targets} {
  for (const auto& target : shapes_.targets()) destinations_.push_back({.single = Column{target.type}});
}

void JsonLineReader::start_chunk(std::string_view chunk) {
  text_ = chunk.substr(0, usable_ ? chunk.rfind('\n') + 1 : 0);
  const bool all_ascii = stops_.scan(text_);
  if (!all_ascii && !simdjson::validate_utf8(text_)) text_ = {};
  shapes_.put_common_moves_first();
}

void JsonLineReader::read(ChunkIndex::Place& place, ColumnBatch& rows, std::vector<ChunkIndex::Entry>& entries) {
  constexpr std::size_t smallest_block = 16;
  constexpr std::size_t largest_block = 256;
  constexpr std::size_t longest_pause = 256;
  if (lines_to_leave_ > 0) {
    --lines_to_leave_;
    return;
  }
  const std::size_t rows_before = rows.size();
  for (std::size_t block = smallest_block; place.bytes < text_.size();) {
    if (read_block(place, block, rows, entries)) block = std::min(2 * block, largest_block);
    else if (!shapes_.learn(rest_of_line(text_.data() + place.bytes))) break;
  }
  lines_to_leave_ = rows.size() > rows_before ? 0 : pause_;
  pause_ = std::min(2 * lines_to_leave_ + (rows.size() > rows_before ? 0 : 1), longest_pause);
}

/// False if it stopped at a line that it cannot read.
bool JsonLineReader::read_block(ChunkIndex::Place& place, std::size_t lines, ColumnBatch& rows,
                                std::vector<ChunkIndex::Entry>& entries) {
  add_null_rows(rows, lines);
  const char* at = text_.data() + place.bytes;
  try {
    for (; lines > 0 && at != text_.end(); --lines) {
      at = read_line(at, rows.size());
      if (at == nullptr) break;
      place = {static_cast<std::uint32_t>(at - text_.data()), place.lines + 1};
      entries.push_back({place.lines - 1, place});
      rows.finish_row();
    }
  } catch (const ValueError&) {
    at = nullptr;
  }
  drop_unused_rows(rows.size());
  return at != nullptr;
}

void JsonLineReader::add_null_rows(ColumnBatch& rows, std::size_t count) {
  for (std::size_t i = 0; i < destinations_.size(); ++i) {
    const auto& [member, type, parent] = shapes_.targets()[i];
    Column& column = parent ? destinations_[*parent].column->child(*member->column) : rows.column(*member->column);
    column.pad_with_nulls(rows.size() + count);
    destinations_[i].column = &column;
    destinations_[i].cells = column.cells();
  }
}

void JsonLineReader::drop_unused_rows(std::size_t size) {
  // A list is cut back before each value that it gets, and so may be short.
  for (const Destination& destination : destinations_) destination.column->pad_with_nulls(size);
  for (const Destination& destination : destinations_) destination.column->truncate(size);
}

std::string_view JsonLineReader::rest_of_line(const char* at) const {
  const std::string_view rest{at, text_.end()};
  return rest.substr(0, rest.find('\n') + 1);
}

/// `at` is after the opening quote, and the result at the closing one.
[[gnu::always_inline]] inline const char* JsonLineReader::read_string(const char* at, std::string_view& text) {
  const char* const stop = text_.data() + stops_.next(static_cast<std::size_t>(at - text_.data()));
  if (*stop == '"') [[likely]] {
    text = {at, stop};
    return stop;
  }
  JsonScanner json{rest_of_line(at - 1)};
  text = json.string(unescaped_);
  return json.position() - 1;
}

/// Neighbouring rows are mostly of the same minute.
[[gnu::always_inline]] inline const char* JsonLineReader::read_timestamp(const char* at, const Destination& to,
                                                                         std::size_t row) {
  constexpr std::size_t minute_length = sizeof minute_text_;
  const bool in_utc = to.single.type().id() == TypeId::timestamp_ltz;
  const Millis seconds = read_seconds(at + minute_length);
  if (!in_utc && minute_ && seconds >= 0 && word_at(at) == minute_text_[0] && word_at(at + 8) == minute_text_[1]) {
    to.cells.set(row, *minute_ + seconds);
    return at + minute_length + 7;
  }
  std::string_view text;
  const char* const end = read_string(at, text);
  if (in_utc && !text.ends_with('Z')) return nullptr;
  const auto time = read_usual_timestamp(text.substr(0, text.size() - (in_utc ? 1 : 0)), time_separator_);
  if (!time) return nullptr;
  minute_text_ = {word_at(text.data()), word_at(text.data() + 8)};
  minute_ = *time - floor_mod(*time, 60'000);
  to.cells.set(row, *time);
  return end;
}

const char* JsonLineReader::read_real(const char* at, const Destination& to, std::size_t row) const {
  if (*at != '-' && !is_digit(*at)) return nullptr;
  const std::string_view text = JsonScanner{{at, text_.end()}}.bare_value();
  double real = 0;
  if (std::from_chars(text.begin(), text.end(), real).ec != std::errc{}) return nullptr;
  to.cells.set(row, real);
  return text.end();
}

const char* JsonLineReader::read_other(const char* at, std::size_t target, std::size_t row) {
  if (*at == 'n' || *at <= ' ') return nullptr;
  auto& [cells, column, single] = destinations_[target];
  const bool has_cells = column->layout() != Layout::list && column->layout() != Layout::none;
  JsonScanner json{rest_of_line(at)};
  nulled_.clear();
  general_.read_at(json, *shapes_.targets()[target].member, has_cells ? single : *column, has_cells ? 0 : row);
  if (!nulled_.empty()) throw ValueError{nulled_.front()};
  if (!has_cells) return json.position();
  const std::size_t width = single.type().width();
  if (single.layout() == Layout::text) cells.set(row, column->keep_text(single.text(0)));
  else if (single.layout() == Layout::fixed)
    std::memcpy(cells.values + row * width, single.values<char>().data(), width);
  else if (single.boolean(0)) Bitmap::set_bit(cells.values, row);
  cells.set_present(row);
  return json.position();
}

const char* JsonLineReader::skip_value(const char* at) const {
  return *at == 'n' || *at <= ' ' ? nullptr : JsonScanner{rest_of_line(at)}.skip().end();
}

[[gnu::always_inline]] inline const char* JsonLineReader::read_value(const Move& move, const char* at,
                                                                     std::size_t row) {
  using enum JsonLineShapes::ValueKind;
  const Destination* const to = destinations_.data() + move.target;
  std::string_view content;
  std::int64_t number = 0;
  switch (move.value) {
    case text:
      at = read_string(at, content);
      to->cells.set(row, to->column->keep_text(content));
      return at;
    case bigint:
      at = read_whole_number(at, number);
      if (at != nullptr) to->cells.set(row, number);
      return at;
    case integer:
      at = read_whole_number(at, number);
      if (at == nullptr || !std::in_range<std::int32_t>(number)) return nullptr;
      to->cells.set(row, static_cast<std::int32_t>(number));
      return at;
    case timestamp: return read_timestamp(at, *to, row);
    case real: return read_real(at, *to, row);
    case other: return read_other(at, move.target, row);
    case skipped_text: return read_string(at, content);
    case skipped_number:
      if (const char* const end = read_whole_number(at, number); end != nullptr && *end != '.' && (*end | 0x20) != 'e')
        return end;
      return *at == '-' || is_digit(*at) ? JsonScanner{{at, text_.end()}}.bare_value().end() : nullptr;
    case skipped: return skip_value(at);
    case end_of_line: break;
  }
  return at;
}

[[gnu::always_inline]] inline const char* JsonLineReader::read_line(const char* at, std::size_t row) {
  const auto starts_with = [this](const char* text, const Move& move) {
    constexpr std::size_t head = sizeof move.words;
    if ((((word_at(text) ^ move.words[0]) & move.masks[0]) | ((word_at(text + 8) ^ move.words[1]) & move.masks[1])) !=
        0)
      return false;
    return move.text.size() <= head || std::string_view{text, text_.end()}.starts_with(move.text);
  };
  std::uint64_t named = 0;
  for (JsonLineShapes::State* state = &shapes_.start(); state != nullptr;) {
    auto move = state->begin();
    for (;; ++move) {
      if (move == state->end()) return nullptr;
      const char* const end = starts_with(at, *move) ? read_value(*move, at + move->text.size(), row) : nullptr;
      if (end == nullptr) continue;
      at = end;
      break;
    }
    // Of two values for one name the later stands, even if it is NULL.
    if ((named & move->named) != 0) return nullptr;
    named |= move->named;
    for (std::uint64_t rows = move->opened; rows != 0; rows &= rows - 1)
      destinations_[static_cast<std::size_t>(std::countr_zero(rows))].cells.set_present(row);
    ++move->uses;
    state = move->next;
  }
  return at;
}

}  // namespace weir::detail::query
