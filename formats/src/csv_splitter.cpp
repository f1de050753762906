#include "csv_splitter.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "text.hpp"
#include "value_error.hpp"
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

}  // namespace

std::size_t CsvDialect::row_end(std::string_view text) const {
  auto end = text.find(newline);
  for (std::size_t from = 0; end != npos;) {
    const auto quote = text.substr(0, end).find('"', from);
    if (quote == npos) break;
    from = quote + 1;
    // A quote within a cell, as in 5" disk, opens nothing.
    const auto before = quote == 0 ? npos : text.find_last_not_of(' ', quote - 1);
    if (before != npos && text[before] != delimiter) continue;
    const auto closing = closing_quote(text, from);
    if (closing == npos) return npos;
    from = closing + 1;
    if (from > end) end = text.find(newline, from);
  }
  return end;
}

std::string_view CsvDialect::first_row(std::string_view text) const {
  const auto end = row_end(text);
  const bool unclosed = end == npos && row_end(std::string{text} + newline) == npos;
  return text.substr(0, unclosed ? text.find(newline) : end);
}

std::size_t CsvDialect::whole_length(std::string_view text) const {
  if (text.find('"') == npos) return text.rfind(newline) + 1;
  std::size_t length = 0;
  for (auto end = row_end(text); end != npos; end = row_end(text.substr(length))) length += end + 1;
  return length;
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
  if (cell.empty()) return {&quoted_empty_cell, 0};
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

void CsvSplitter::split_any(std::string_view row) {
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
    if (row.empty()) return;
    if (cells_.size() == most_columns)
      throw ValueError{fmt::format("the row has more than {} columns, which is the limit", most_columns)};
  }
}

}  // namespace weir::detail
