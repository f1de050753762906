#include "csv_splitter.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "text.hpp"
#include "value_error.hpp"
#include "weir/detail/text_words.hpp"
#include "weir/error.hpp"
#include "weir/text_format.hpp"

namespace weir::detail {
namespace {

std::string_view unpadded(std::string_view cell) {
  const auto plain = [](char c) { return static_cast<signed char>(c) > ' '; };
  return !cell.empty() && plain(cell.front()) && plain(cell.back()) ? cell : trim(cell);
}

char meaning_of_escape(char letter) {
  switch (letter) {
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    case '0': return '\0';
    default: return letter;
  }
}

constexpr std::string_view quoting_flags = ". If quotes are escaped, or are just text, give --escape or --no-quotes";

}  // namespace

CsvDialect CsvDialect::of(const TextFormat& spelling, char newline) {
  return {.delimiter = spelling.delimiter != 0 ? spelling.delimiter : ',',
          .newline = newline,
          .quote = spelling.quote,
          .escape = spelling.escape == spelling.quote ? '\0' : spelling.escape,
          .comment = spelling.comment};
}

bool CsvDialect::may_join_lines(std::string_view text) const {
  return (quote != 0 && text.find(quote) != npos) || (escape != 0 && text.find(escape) != npos);
}

std::size_t CsvDialect::find_unescaped(std::string_view text, char wanted, std::size_t from) const {
  if (escape == 0) return text.find(wanted, from);
  for (; from < text.size(); from += text[from] == escape ? 2 : 1) {
    if (text[from] == wanted) return from;
  }
  return npos;
}

std::size_t CsvDialect::closing_quote(std::string_view text, std::size_t from) const {
  auto at = find_unescaped(text, quote, from);
  while (at != npos && at + 1 < text.size() && text[at + 1] == quote) at = find_unescaped(text, quote, at + 2);
  return at;
}

std::size_t CsvDialect::row_end(std::string_view text) const {
  if (is_comment(text)) return text.find(newline);
  auto end = find_unescaped(text, newline);
  for (std::size_t from = 0; end != npos && quote != 0;) {
    const auto opening = find_unescaped(text.substr(0, end), quote, from);
    if (opening == npos) break;
    from = opening + 1;
    // A quote within a cell, as in 5" disk, opens nothing.
    const auto before = opening == 0 ? npos : text.find_last_not_of(' ', opening - 1);
    if (before != npos && text[before] != delimiter) continue;
    const auto closing = closing_quote(text, from);
    if (closing == npos) return npos;
    from = closing + 1;
    if (from > end) end = find_unescaped(text, newline, from);
  }
  return end;
}

std::string_view CsvDialect::first_row(std::string_view text) const {
  const auto end = row_end(text);
  const bool unclosed = end == npos && row_end(std::string{text} + newline) == npos;
  return text.substr(0, unclosed ? text.find(newline) : end);
}

std::size_t CsvDialect::whole_length(std::string_view text) const {
  if (!may_join_lines(text)) return text.rfind(newline) + 1;
  std::size_t length = 0;
  for (auto end = row_end(text); end != npos; end = row_end(text.substr(length))) length += end + 1;
  return length;
}

std::string_view unescape_cell(std::string_view cell, const CsvDialect& dialect, bool quoted, std::string& room) {
  const auto special = [&](char c) { return c != 0 && (c == dialect.escape || (quoted && c == dialect.quote)); };
  if (std::ranges::none_of(cell, special)) return cell;
  room.clear();
  for (std::size_t i = 0; i < cell.size(); ++i) {
    const bool escapes_next = special(cell[i]) && i + 1 < cell.size();
    if (escapes_next) ++i;
    room += escapes_next ? meaning_of_escape(cell[i]) : cell[i];
  }
  return room;
}

std::string_view CsvSplitter::unescape(std::string_view cell, bool quoted) {
  // This is how the databases that escape write NULL.
  return cell == "\\N" ? cell : unescape_cell(cell, dialect_, quoted, unescaped_.emplace_back());
}

std::string_view CsvSplitter::take_quoted(std::string_view& rest) {
  const auto closing = dialect_.closing_quote(rest, 1);
  if (closing == npos) throw ValueError{fmt::format("the row has a quote that is never closed{}", quoting_flags)};
  const auto cell = rest.substr(1, closing - 1);
  rest.remove_prefix(closing + 1);
  const auto gap = std::min(rest.find(dialect_.delimiter), rest.size());
  if (!trim(rest.substr(0, gap)).empty())
    throw ValueError{
        fmt::format("the row has text after a closing quote: {}{}", quote(rest.substr(0, gap)), quoting_flags)};
  rest.remove_prefix(gap);
  if (cell.empty()) return {&quoted_empty_cell, &quoted_empty_cell};
  const bool plain = dialect_.escape == 0 && cell.find(dialect_.quote) == npos;
  return plain ? cell : unescape(cell, /*quoted=*/true);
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
    if (each_equal(word, dialect_.quote) != 0) return false;
    seen |= word;
    for (auto found = each_equal(word, dialect_.delimiter); found != 0; found &= found - 1) {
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
    while (row.starts_with(' ') && dialect_.delimiter != ' ') row.remove_prefix(1);
    if (dialect_.quote != 0 && row.starts_with(dialect_.quote)) {
      cells_.push_back(take_quoted(row));
    } else {
      const auto cell = row.substr(0, dialect_.find_unescaped(row, dialect_.delimiter));
      cells_.push_back(dialect_.escape == 0 ? unpadded(cell) : unescape(unpadded(cell), /*quoted=*/false));
      row.remove_prefix(cell.size());
    }
    if (row.empty()) return;
    if (cells_.size() == most_columns)
      throw ValueError{fmt::format("the row has more than {} columns, which is the limit", most_columns)};
  }
}

}  // namespace weir::detail
