#include "csv_cells.hpp"
#include "csv_decoder.hpp"
#include "dynamic_formats.hpp"
#include "json_text.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

/// Codes such as 007 and 1E5 stay text.
bool shows_a_number(std::string_view cell) {
  const bool bare_exponent = cell.find_first_of("eE") != npos && cell.find_first_of(".+-", 1) == npos;
  return is_json_number(cell) && !bare_exponent;
}

/// Puts a row's cells into a DynamicRow. See CsvDecoder.
class DynamicCsvStore {
public:
  static constexpr bool takes_empty_rows = false;

  DynamicCsvStore(const CsvHeader& header, const RecordType& type, const TextFormat& spelling)
      : header_{header}, reading_{type.reading}, spelling_{spelling}, values_{spelling} {
    for (const std::string& name : header.names) {
      if (!name.empty() && std::ranges::count(header.names, name) > 1 && reading_->whole_record)
        warn_once("a header has the column " + quote(name) + " more than once. A record holds only the last of them.");
      columns_.push_back({reading_->type_of(name, /*is_number=*/false), reading_->type_of(name, /*is_number=*/true)});
    }
    // In the order of `wanted_dynamic_columns`.
    auto wanted = header.cells.begin();
    if (!reading_->time.empty()) {
      time_cells_ = header.further_cells[0];
      time_cells_.insert(time_cells_.begin(), **wanted++);
    }
    if (!reading_->key.empty()) key_cell_ = *wanted++;
    if (!reading_->value.empty()) value_cell_ = *wanted++;
    for (const auto& [name, declared] : reading_->types) columns_[**wanted++] = {declared, declared};
  }

  void append(const CsvRow& cells, Batch& batch) {
    DynamicRow row;
    if (!time_cells_.empty()) row.time = time_of(cells);
    if (key_cell_) {
      add_cell(row.key, cells, *key_cell_);
      make_key(row.key);
    }
    if (value_cell_) add_cell(row.value, cells, *value_cell_);
    if (reading_->whole_record) row.record = whole_record(cells);
    static_cast<BatchOf<DynamicRow>&>(batch).push(std::move(row), min_time);
  }

private:
  struct ColumnTypes {
    std::optional<DynamicType> of_text;
    std::optional<DynamicType> of_number;
  };

  Millis time_of(const CsvRow& row) const {
    std::string joined;
    for (const std::size_t cell : time_cells_) {
      if (row.cells[cell].empty()) throw ValueError{quote(header_.names[cell]) + " is empty"};
      if (time_cells_.size() > 1) joined.append(joined.empty() ? 0 : 1, ' ').append(row.cells[cell]);
    }
    try {
      return values_.parse_time(joined.empty() ? row.cells[time_cells_[0]] : joined);
    } catch (const ValueError& error) {
      throw ValueError{quote(header_.names[time_cells_[0]]) + ' ' + error.cause};
    }
  }

  const Dynamic& whole_record(const CsvRow& row) {
    record_.bytes.clear();
    const std::size_t opened = record_.open(DynamicType::map);
    for (std::size_t cell = 0; cell < std::min(row.cells.size(), columns_.size()); ++cell) {
      if (header_.names[cell].empty() && row.cells[cell].empty()) continue;
      record_.add_text(header_.names[cell]);
      add_cell(record_, row, cell);
    }
    record_.close(opened);
    return record_;
  }

  void add_cell(Dynamic& out, const CsvRow& row, std::size_t cell) const {
    const std::string_view text = row.cells[cell];
    try {
      if (!row.known_ascii) check_utf8(text);
      const std::optional<std::string> digits = digits_of(text);
      const auto type = digits ? columns_[cell].of_number : columns_[cell].of_text;
      if (digits && type != DynamicType::text && has_doubtful_points(header_.dialect, spelling_)) check_point(text);
      if (type) add_parsed(out, text, *type, values_, spelling_);
      else if (spells_null(text) || std::ranges::count(spelling_.nulls, text) > 0) out.add_none();
      else if (digits && digits->find_first_of(".eE") == npos) out.add_whole_number(*digits);
      else if (digits) out.add_real(values_.parse_number(text).real);
      else if (same_name(text, "true") || same_name(text, "false")) out.add_boolean(parse_boolean(text));
      else out.add_text(text);
    } catch (const ValueError& error) {
      throw ValueError{quote(header_.names[cell]) + ' ' + error.cause};
    }
  }

  /// As JSON spells it, if the cell is a number. Separators count only where the format says which is which.
  std::optional<std::string> digits_of(std::string_view cell) const {
    const bool has_separators = spelling_.decimal_mark != DecimalMark::unstated && cell.find_first_of(".,") != npos &&
                                cell.find_first_not_of("-0123456789.,") == npos;
    if (!has_separators) return shows_a_number(cell) ? std::optional<std::string>{cell} : std::nullopt;
    try {
      return values_.plain_spelling(cell);
    } catch (const ValueError&) {
      // A date, say.
      return std::nullopt;
    }
  }

  const CsvHeader& header_;
  std::shared_ptr<const DynamicReading> reading_;
  TextFormat spelling_;
  ValueParser values_;
  std::vector<ColumnTypes> columns_;
  std::vector<std::size_t> time_cells_;
  std::optional<std::size_t> key_cell_, value_cell_;
  Dynamic record_;
};

}  // namespace

std::vector<WantedColumn> wanted_dynamic_columns(const DynamicReading& reading) {
  std::vector<WantedColumn> wanted{{.name = reading.time, .may_be_joined = true}, {reading.key}, {reading.value}};
  std::erase_if(wanted, [](const WantedColumn& column) { return column.name.empty(); });
  for (const auto& [name, type] : reading.types) wanted.push_back({name});
  return wanted;
}

std::unique_ptr<Decoder> make_dynamic_csv_decoder(const CsvHeader& header, const RecordType& type,
                                                  const TextFormat& spelling) {
  return std::make_unique<CsvDecoder<DynamicCsvStore>>(header, type, spelling);
}

}  // namespace weir::detail
