#include "csv.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <functional>

#include "weir/detail/json.hpp"
#include "weir/detail/text_words.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

std::string_view unpadded(std::string_view cell) {
  const auto plain = [](char c) { return static_cast<signed char>(c) > ' '; };
  return !cell.empty() && plain(cell.front()) && plain(cell.back()) ? cell : trim(cell);
}

/// The quote that closes a cell whose text starts at `from`.
std::size_t closing_quote(std::string_view text, std::size_t from) {
  auto at = text.find('"', from);
  while (at != npos && at + 1 < text.size() && text[at + 1] == '"') at = text.find('"', at + 2);
  return at;
}

/// Whether the text is a JSON number that reads back with the same spelling.
bool is_canonical_number(std::string_view text) {
  if (text.starts_with("-0") && !text.starts_with("-0.")) return false;
  if (text.starts_with('-')) text.remove_prefix(1);
  const auto point = text.find('.');
  const auto whole = text.substr(0, point);
  const auto digits = [](std::string_view part) {
    return !part.empty() && part.find_first_not_of("0123456789") == npos;
  };
  if (text.size() > 15 || !digits(whole) || (whole.size() > 1 && whole[0] == '0')) return false;
  return point == npos || (digits(text.substr(point + 1)) && !text.ends_with('0') && !text.starts_with("0.000"));
}

bool is_numeric(const TypeInfo& type) {
  if (type.kind == Kind::optional) return is_numeric(*type.element);
  return type.kind == Kind::number || type.kind == Kind::floating || type.kind == Kind::signed_integer ||
         type.kind == Kind::unsigned_integer;
}

/// Whether the text is like 1.234, which is over a thousand where the comma marks decimals.
bool point_may_group(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const auto point = text.find_first_not_of("0123456789");
  return point >= 1 && point <= 3 && text[point] == '.' && text[0] != '0' && text.size() == point + 4 &&
         text.find_first_not_of("0123456789", point + 1) == npos;
}

}  // namespace

std::size_t CsvSplitter::row_end(std::string_view text) const {
  auto end = text.find(newline_);
  for (std::size_t from = 0; end != npos;) {
    const auto quote = text.substr(0, end).find('"', from);
    if (quote == npos) break;
    from = quote + 1;
    // A quote within a cell, as in 5" disk, opens nothing.
    const auto before = quote == 0 ? npos : text.find_last_not_of(' ', quote - 1);
    if (before != npos && text[before] != delimiter_) continue;
    const auto closing = closing_quote(text, from);
    if (closing == npos) return npos;
    from = closing + 1;
    if (from > end) end = text.find(newline_, from);
  }
  return end;
}

std::string_view CsvSplitter::take_quoted(std::string_view& rest) {
  const auto closing = closing_quote(rest, 1);
  if (closing == npos) throw ValueError{"the row has a quote that is never closed"};
  auto cell = rest.substr(1, closing - 1);
  rest.remove_prefix(closing + 1);
  const auto gap = std::min(rest.find(delimiter_), rest.size());
  if (!trim(rest.substr(0, gap)).empty())
    throw ValueError{"the row has text after a closing quote: " + quote(rest.substr(0, gap))};
  rest.remove_prefix(gap);
  if (cell.find('"') == npos) return cell;
  auto& plain = unescaped_.emplace_back();
  for (std::size_t i = 0; i < cell.size(); i += cell[i] == '"' ? 2 : 1) plain += cell[i];
  return plain;
}

/// One pass over a row without quotes, as most are. False for any other.
bool CsvSplitter::split_unquoted(std::string_view row) {
  if (row.size() < 8 || row.size() >= most_columns) return false;
  cells_.clear();
  const char* const end = row.data() + row.size();
  const char* start = row.data();
  std::uint64_t seen = 0;
  for (const char* at = start; at < end; at += 8) {
    const auto word = end - at >= 8 ? word_at(at) : word_at(end - 8) >> 8 * (8 - (end - at));
    if (each_equal(word, '"') != 0) return false;
    seen |= word;
    for (auto found = each_equal(word, delimiter_); found != 0; found &= found - 1) {
      const char* const delimiter = at + std::countr_zero(found) / 8;
      const auto cell = unpadded({start, delimiter});
      cells_.emplace_back(cell.data(), cell.size());
      start = delimiter + 1;
    }
  }
  const auto cell = unpadded({start, end});
  cells_.emplace_back(cell.data(), cell.size());
  ascii_ = (seen & top_bits) == 0;
  return true;
}

const std::vector<std::string_view>& CsvSplitter::split(std::string_view row) {
  if (split_unquoted(row)) return cells_;
  ascii_ = false;
  cells_.clear();
  if (!unescaped_.empty()) unescaped_.clear();
  for (;; row.remove_prefix(1)) {
    while (row.starts_with(' ') && delimiter_ != ' ') row.remove_prefix(1);
    if (row.starts_with('"')) {
      cells_.push_back(take_quoted(row));
    } else {
      const auto cell = row.substr(0, row.find(delimiter_));
      cells_.push_back(unpadded(cell));
      row.remove_prefix(cell.size());
    }
    if (row.empty()) return cells_;
    if (cells_.size() == most_columns)
      throw ValueError{fmt::format("the row has more than {} columns, which is the limit", most_columns)};
  }
}

std::vector<std::string> CsvDecoder::bind(const TypeInfo& type, const TextFormat& format) {
  std::vector<std::string> missing;
  for (auto& column : leaf_fields_of(type)) {
    if (column.path == format.whole_row) {
      whole_row_offset_ = column.offset;
      continue;
    }
    const auto renamed = format.columns.find(column.path);
    if (renamed != format.columns.end()) column.path = renamed->second;
    if (column.path.empty()) continue;
    const bool exact = std::ranges::count(header_, column.path) > 0;
    const auto matches = [&](const std::string& name) {
      return exact ? name == column.path : same_name(name, column.path);
    };
    if (std::ranges::count_if(header_, matches) > 1)
      throw ValueError{
          fmt::format("the header has the column {} more than once. Rename one of them", quote(column.path))};
    const auto found = std::ranges::find_if(header_, matches);
    if (found != header_.end())
      bindings_.push_back({static_cast<std::size_t>(found - header_.begin()), column, is_numeric(*column.type)});
    else if (column.type->kind != Kind::optional || renamed != format.columns.end()) missing.push_back(column.path);
  }
  return missing;
}

std::optional<CsvDecoder> CsvDecoder::from_header(std::string_view text, bool complete, char newline,
                                                  const TypeInfo& type, const TextFormat& format, std::size_t& length) {
  constexpr int rows_searched = 30;
  const std::string delimiters = format.delimiter != 0 ? std::string{format.delimiter} : ",;\t|";
  std::optional<CsvDecoder> closest;
  std::vector<std::string> closest_missing;
  std::size_t offset = 0;
  for (int rows = 0; rows < rows_searched && offset < text.size();) {
    const auto rest = text.substr(offset);
    const auto line_end = std::min(rest.find(newline), rest.size());
    if (line_end == rest.size() && !complete) return std::nullopt;
    std::optional<CsvDecoder> found;
    for (const char delimiter : delimiters) {
      CsvDecoder candidate{{delimiter, newline}, format};
      const auto end = candidate.splitter_.row_end(rest);
      const auto row = rest.substr(0, end == npos ? line_end : end);
      if (static_cast<std::size_t>(std::ranges::count(row, delimiter)) >= most_columns)
        throw ValueError{fmt::format("the header has more than {} columns, which is the limit", most_columns)};
      try {
        for (const auto cell : candidate.splitter_.split(row)) candidate.header_.emplace_back(trim(cell));
      } catch (const ValueError&) {
        continue;  // Not the header, or not its delimiter.
      }
      auto missing = candidate.bind(type, format);
      const auto rank = [](const CsvDecoder& decoder) {
        return std::pair{decoder.bindings_.size(), decoder.header_.size()};
      };
      auto& best = missing.empty() && !candidate.bindings_.empty() ? found : closest;
      if (best && rank(candidate) <= rank(*best)) continue;
      if (&best == &found) length = std::min(offset + row.size() + 1, text.size());
      else closest_missing = std::move(missing);
      best = std::move(candidate);
    }
    if (found) return found;
    if (!trim(rest.substr(0, line_end)).empty()) ++rows;
    complete = complete || rows == rows_searched;
    offset += line_end + 1;
  }
  if (!complete) return std::nullopt;
  if (!closest) throw ValueError{"no row can be read as a CSV header"};
  throw ValueError{fmt::format("there is no column {}. The columns are {}.\nUse one of those names{}",
                               list_names(closest_missing), list_names(closest->header_),
                               closest->header_.size() == 1 ? ", or name the separator with --delimiter" : "")};
}

bool CsvDecoder::decode(std::string_view row, void* record) {
  const auto& cells = splitter_.split(row);
  const auto used = static_cast<std::size_t>(
      std::find_if_not(cells.rbegin(), cells.rend(), std::mem_fn(&std::string_view::empty)).base() - cells.begin());
  if (used == 0) return false;
  // A delimiter at the end of each line, or of the header alone, adds nothing.
  if (used > header_.size() ||
      (cells.size() < header_.size() &&
       !std::all_of(header_.begin() + std::ssize(cells), header_.end(), std::mem_fn(&std::string::empty)))) {
    throw ValueError{fmt::format("the row has {} cell{}, and the header {}", cells.size(), cells.size() == 1 ? "" : "s",
                                 header_.size())};
  }
  // Spreadsheets write semicolons where the comma marks decimals.
  const bool doubtful_points = splitter_.delimiter() == ';' && decimal_mark_ == DecimalMark::unstated;
  for (const auto& [cell, column, numeric] : bindings_) {
    const auto text = cells[cell];
    void* const field = static_cast<char*>(record) + column.offset;
    if (column.type->kind == Kind::text && splitter_.ascii()) {
      *static_cast<std::string*>(field) = text;
      continue;
    }
    if (const auto whole = only_digits(text); whole && values_.store_quickly(*whole, *column.type, field)) continue;
    try {
      if (!splitter_.ascii() && !simdjson::validate_utf8(text))
        throw ValueError{"is not valid UTF-8. Save the file as UTF-8"};
      if (doubtful_points && numeric && point_may_group(text)) {
        throw ValueError{"has a point that may mark decimals or thousands: " + quote(text) +
                         ". Say which with --decimal-point or --decimal-comma"};
      }
      values_.parse(text, *column.type, field);
    } catch (const ValueError& error) {
      throw ValueError{quote(header_[cell]) + ' ' + error.cause};
    }
  }
  if (whole_row_offset_)
    write_whole_row(cells, reinterpret_cast<Json*>(static_cast<char*>(record) + *whole_row_offset_)->text);
  return true;
}

void CsvDecoder::write_whole_row(const std::vector<std::string_view>& cells, std::string& json) const {
  for (std::size_t i = 0; i < std::min(cells.size(), header_.size()); ++i) {
    if (header_[i].empty() && cells[i].empty()) continue;
    json += json.empty() ? '{' : ',';
    write_json_string(json, header_[i]);
    json += ':';
    if (decimal_mark_ != DecimalMark::comma && is_canonical_number(cells[i])) json += cells[i];
    else write_json_string(json, cells[i]);
  }
  json += '}';
}

}  // namespace weir::detail
