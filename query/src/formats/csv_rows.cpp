#include <fmt/format.h>

#include <charconv>

#include "formats/src/text.hpp"
#include "json_rows.hpp"
#include "query/src/types/type_rules.hpp"
#include "text_values.hpp"

namespace weir::detail::query {
namespace {

struct CsvRules {
  CsvDialect dialect;
  /// Between the parts of an ARRAY or ROW.
  std::string item_delimiter;
  std::optional<std::string> null_literal;
  bool ignores_errors = false;
};

/// Cuts a row as Jackson does: blanks are text, and a quote counts only at the start of a cell.
class CellReader {
public:
  CellReader(std::string_view row, const CsvDialect& dialect) : rest_{row}, dialect_{dialect} {}

  bool has_more() const { return has_more_; }

  /// Valid until the next call.
  std::string_view next(std::string& room) {
    const bool quoted = dialect_.quote != 0 && rest_.starts_with(dialect_.quote);
    const std::size_t closing = quoted ? dialect_.closing_quote(rest_, 1) : 0;
    if (closing == npos) throw ValueError{"the row has a quote that is never closed"};
    const std::size_t end = std::min(dialect_.find_unescaped(rest_, dialect_.delimiter, closing), rest_.size());
    if (quoted && !trim(rest_.substr(closing + 1, end - closing - 1)).empty())
      throw ValueError{"the row has text after a closing quote: " + quote(rest_.substr(0, end))};
    const std::string_view cell = quoted ? rest_.substr(1, closing - 1) : rest_.substr(0, end);
    has_more_ = end < rest_.size();
    rest_.remove_prefix(std::min(end + 1, rest_.size()));
    return quoted || dialect_.escape != 0 ? unescape_cell(cell, dialect_, quoted, room) : cell;
  }

private:
  std::string_view rest_;
  const CsvDialect& dialect_;
  bool has_more_ = true;
};

class CsvParser final : public RowParser {
public:
  CsvParser(FormatFields fields, CsvRules rules) : fields_{std::move(fields)}, rules_{std::move(rules)} {}

private:
  void append_rows(std::string_view line, ColumnBatch& rows) override {
    if (line.ends_with('\n')) line.remove_suffix(1);
    if (line.ends_with('\r')) line.remove_suffix(1);
    const bool may_be_blank =
        fields_.size() == 1 && (fields_[0].field.type.holds_characters() || rules_.null_literal == "");
    if (rules_.dialect.is_comment(line) || (!may_be_blank && trim(line).empty())) return;
    check_message_is_utf8(line);
    CellReader cells{line, rules_.dialect};
    std::size_t count = 0;
    for (; cells.has_more(); ++count) {
      const std::string_view cell = cells.next(room_);
      if (count < fields_.size() && fields_[count].column) read_cell(cell, fields_[count], rows);
    }
    if (count != fields_.size()) {
      auto cause =
          fmt::format("the row has {} cell{}, and the table {} columns", count, count == 1 ? "" : "s", fields_.size());
      if (count == 1) cause += ". 'csv.field-delimiter' names the separator";
      if (count > fields_.size() || !rules_.ignores_errors) throw ValueError{cause};
      nulled.push_back(cause);
    }
    rows.finish_row();
  }

  void read_cell(std::string_view cell, const FormatField& field, ColumnBatch& rows) {
    Column& column = rows.column(*field.column);
    column.pad_with_nulls(rows.size());
    if (!column.type().is_nested() || cell == rules_.null_literal) return read_single(cell, field.field.name, column);
    const bool is_row = column.layout() == Layout::fields;
    std::size_t part = 0;
    for (std::size_t from = 0; !cell.empty() && from <= cell.size(); ++part) {
      const std::size_t end = std::min(cell.find(rules_.item_delimiter, from), cell.size());
      if (!is_row || part < column.children().size())
        read_single(cell.substr(from, end - from), field.field.name, column.child(is_row ? part : 0));
      from = end + rules_.item_delimiter.size();
    }
    if (!is_row) return column.finish_list();
    if (part == column.children().size()) return column.finish_row();
    column.truncate(rows.size());
    if (part > 0)
      fail_or_note(
          fmt::format("{} has {} parts, and its ROW {}", quote(field.field.name), part, column.children().size()));
  }

  void read_single(std::string_view text, const std::string& name, Column& column) {
    if (text == rules_.null_literal) return column.append_null();
    try {
      if (!append_parsed(text, column)) nulled.push_back(quote(name) + ' ' + decimal_overflow(text, column.type()));
    } catch (const ValueError& error) {
      const auto* const advice = text.empty() ? ". To read an empty cell as NULL, set 'csv.null-literal' to ''"
                                 : same_name(text, name) ? ". Flink's csv format has no header, but --table reads one"
                                                         : "";
      fail_or_note(quote(name) + ' ' + error.cause + advice);
      column.append_null();
    }
  }

  void fail_or_note(std::string cause) {
    if (!rules_.ignores_errors) throw ValueError{std::move(cause)};
    nulled.push_back(std::move(cause));
  }

  FormatFields fields_;
  CsvRules rules_;
  std::string room_;
};

class CsvWriter {
public:
  CsvWriter(FormatFields fields, CsvRules rules) : fields_{std::move(fields)}, rules_{std::move(rules)} {
    const CsvDialect& dialect = rules_.dialect;
    special_ = {dialect.delimiter, dialect.quote, dialect.escape, '\n', '\r'};
    std::erase(special_, '\0');
  }

  bool operator()(std::string& out, const ColumnBatch& rows, std::size_t row) {
    for (const FormatField& field : fields_) {
      if (&field != fields_.data()) out += rules_.dialect.delimiter;
      cell_.clear();
      write_value(rows.column(*field.column), row);
      write_cell(out);
    }
    return true;
  }

private:
  void write_value(const Column& column, std::size_t row) {
    if (column.is_null(row)) return void(cell_ += rules_.null_literal.value_or(""));
    if (!column.type().is_nested()) return write_plain(cell_, column, row);
    const bool is_row = column.layout() == Layout::fields;
    const Column::Items parts = is_row ? Column::Items{0, column.children().size()} : column.items(row);
    for (std::size_t part = parts.from; part < parts.to; ++part) {
      if (part > parts.from) cell_ += rules_.item_delimiter;
      write_value(column.children()[is_row ? part : 0], is_row ? row : part);
    }
  }

  void write_cell(std::string& out) const {
    const CsvDialect& dialect = rules_.dialect;
    if (cell_.find_first_of(special_) == npos && !cell_.starts_with('#')) return void(out += cell_);
    if (dialect.quote != 0) out += dialect.quote;
    for (const char c : cell_) {
      if (dialect.quote != 0 && c == dialect.quote) out += c;
      else if (dialect.escape != 0 && (dialect.quote != 0 ? c == dialect.escape : special_.find(c) != npos))
        out += dialect.escape;
      out += c;
    }
    if (dialect.quote != 0) out += dialect.quote;
  }

  FormatFields fields_;
  CsvRules rules_;
  std::string special_;
  std::string cell_;
};

char one_character(OptionReader& options, const std::string& name, char usual) {
  const auto given = options.text(name);
  if (!given) return usual;
  if (given == "\\t") return '\t';
  std::uint8_t code = 0;
  const char* const end = given->data() + given->size();
  if (given->size() == 6 && given->starts_with("\\u") && std::from_chars(end - 4, end, code, 16).ptr == end &&
      code > 0 && code < 0x80)
    return static_cast<char>(code);
  if (given->size() != 1)
    throw options.mistake(name, "this must be one ASCII character, and is " + quote(*given) + '.');
  return given->front();
}

}  // namespace

RowFormat csv_format(OptionReader& options, const std::string& prefix, const FormatFields& fields) {
  CsvRules rules{.item_delimiter = options.text(prefix + "array-element-delimiter").value_or(";"),
                 .null_literal = options.text(prefix + "null-literal"),
                 .ignores_errors = options.flag(prefix + "ignore-parse-errors")};
  rules.dialect.delimiter = one_character(options, prefix + "field-delimiter", ',');
  rules.dialect.quote = one_character(options, prefix + "quote-character", '"');
  rules.dialect.escape = one_character(options, prefix + "escape-character", '\0');
  if (options.flag(prefix + "disable-quote-character")) rules.dialect.quote = '\0';
  if (rules.dialect.escape == rules.dialect.quote) rules.dialect.escape = '\0';
  if (options.flag(prefix + "allow-comments")) rules.dialect.comment = '#';
  options.not_needed({prefix + "write-bigdecimal-in-scientific-notation"});
  if (rules.item_delimiter.empty())
    throw options.mistake(prefix + "array-element-delimiter", "this must not be empty.");
  for (const auto& [field, column, declared] : fields) {
    if (is_map(field.type) || std::ranges::any_of(field.type.fields(), &DataType::is_nested, &Field::type))
      throw options.mistake(prefix,
                            fmt::format("the csv format cannot hold {}, a {}.", quote(field.name), field.type.text()));
  }
  RowFormat format{.extension = ".csv", .ignores_errors = rules.ignores_errors, .csv = rules.dialect};
  format.make_parser = [rules](const FormatFields& read, const auto&) {
    return std::make_unique<CsvParser>(read, rules);
  };
  format.make_writer = [rules](const FormatFields& written) { return CsvWriter{written, rules}; };
  return format;
}

}  // namespace weir::detail::query
