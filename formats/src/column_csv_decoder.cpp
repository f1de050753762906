#include "column_formats.hpp"
#include "column_json_reader.hpp"
#include "core/src/column_batch.hpp"
#include "csv_cells.hpp"
#include "csv_decoder.hpp"
#include "weir/detail/text_words.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

bool is_number_type(const DataType& type) { return type.id() >= TypeId::tinyint && type.id() <= TypeId::decimal; }

bool may_be_empty(const DataType& type) { return type.nullable() || Column{type}.layout() == Layout::text; }

/// Puts a row's cells into columns. See CsvDecoder.
class ColumnCsvStore {
public:
  /// A row of empty cells is how a row of NULLs and empty texts is written, where there can be one.
  bool takes_empty_rows = true;

  ColumnCsvStore(const CsvHeader& header, const RecordType& type, const TextFormat& spelling)
      : header_{header}, values_{spelling} {
    const auto fields = type.schema->fields();
    const auto columns = input_columns(*type.schema, spelling);
    auto cell = header.cells.begin();
    for (std::size_t i = 0; i < fields.size(); ++i) {
      takes_empty_rows = takes_empty_rows && may_be_empty(fields[i].type);
      const bool number = is_number_type(fields[i].type);
      const bool epoch = fields[i].type.is_timestamp() && spelling.time_format.empty();
      Input& input = inputs_.emplace_back(Input{
          .may_be_whole = number || epoch, .doubtful_point = number && has_doubtful_points(header.dialect, spelling)});
      if (!columns[i].name.empty()) {
        input.cell = *cell;
        ++cell;
      }
      if (fields[i].type.is_nested() && !json_) json_.emplace(type.schema->row_type(), spelling);
    }
  }

  void append(const CsvRow& row, Batch& batch) {
    const auto is_nothing = [](std::string_view cell) { return cell.empty() && !is_quoted_empty(cell); };
    if (row.cells.size() > 1 && std::ranges::all_of(row.cells, is_nothing))
      warn_once("a CSV row has only separators, and is read as a row of NULLs. WHERE ... IS NOT NULL leaves it out.");
    ColumnBatch& rows = as_columns(batch);
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const Input& input = inputs_[i];
      if (!input.cell) {
        ColumnValueParser::append_null(rows.column(i));
        continue;
      }
      try {
        const std::string_view text = row.cells[*input.cell];
        if (!row.known_ascii) check_utf8(text);
        append_cell(text, input, rows.column(i));
      } catch (const ValueError& error) {
        throw ValueError{quote(header_.names[*input.cell]) + ' ' + error.cause};
      }
    }
    rows.finish_row();
  }

private:
  /// Where one column's values come from.
  struct Input {
    /// Unset if the file lacks it.
    std::optional<std::size_t> cell;
    bool may_be_whole = false;
    bool doubtful_point = false;
  };

  void append_cell(std::string_view text, const Input& input, Column& column) {
    if (input.may_be_whole) {
      if (const auto whole = only_digits(text)) return values_.append_whole(*whole, column);
    }
    if (text.empty() && !is_quoted_empty(text) && column.type().nullable()) return column.append_null();
    if (column.type().is_nested()) return append_json(text, column);
    if (input.doubtful_point) check_point(text);
    values_.append_text(text, column);
  }

  void append_json(std::string_view text, Column& column) {
    if (spells_null(text)) return ColumnValueParser::append_null(column);
    padded_.assign(text).append(text_padding, ' ');
    ColumnJsonReader::Value value;
    try {
      value = json_->parse({padded_.data(), text.size()});
    } catch (const ValueError&) {
      throw ValueError{"is not JSON, as a nested value must be: " + quote(text)};
    }
    json_->append(value, column);
  }

  const CsvHeader& header_;
  ColumnValueParser values_;
  /// One for each column.
  std::vector<Input> inputs_;
  /// Set if a column is nested.
  std::optional<ColumnJsonReader> json_;
  std::string padded_;
};

}  // namespace

std::unique_ptr<Decoder> make_column_csv_decoder(const CsvHeader& header, const RecordType& type,
                                                 const TextFormat& spelling) {
  return std::make_unique<CsvDecoder<ColumnCsvStore>>(header, type, spelling);
}

}  // namespace weir::detail
