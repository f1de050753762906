#include <fmt/format.h>

#include "column_formats.hpp"
#include "column_text.hpp"
#include "core/src/column_batch.hpp"
#include "csv_cells.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

/// Writes all of each row's columns, or one of them, as a line or a message.
class ColumnEncoder final : public Encoder {
public:
  ColumnEncoder(Format format, const Schema& schema, std::optional<std::size_t> field)
      : format_{format}, field_{field} {
    if (field && *field >= schema.fields().size()) throw std::out_of_range{"the schema has no such field"};
    for (const Field& each : field ? schema.fields().subspan(*field, 1) : schema.fields()) {
      std::string& label = json_labels_.emplace_back(json_labels_.empty() ? "" : ",");
      write_json_string(label, each.name);
      label += ':';
      if (json_labels_.size() > 1) csv_names_ += ',';
      write_csv_cell(csv_names_, each.name, CellContent::text);
    }
  }

  std::string header() const override { return format_ == Format::csv ? csv_names_ + '\n' : ""; }

  std::size_t encode_chunk(Batch& batch, std::size_t from, std::size_t to, std::string& out,
                           std::size_t full) override {
    for (std::size_t row = from; row < to; ++row) {
      if (const RowKind kind = as_columns(batch).kinds()[row]; kind != RowKind::insert) {
        throw Error{
            fmt::format("a row is a change of the kind {}, and this output can only add rows. Write it to one "
                        "that updates by key.",
                        sign_of(kind))};
      }
      encode_message(batch, row, out);
      out += '\n';
      if (out.size() >= full) return row + 1;
    }
    return to;
  }

  bool encode_message(Batch& batch, std::size_t index, std::string& out) override {
    const auto all = as_columns(batch).columns();
    const auto columns = field_ ? all.subspan(*field_, 1) : all;
    if (format_ == Format::csv) {
      write_cells(out, columns, index);
    } else if (!field_) {
      write_object(out, columns, index);
    } else if (format_ == Format::json) {
      write_json(out, columns[0], index);
    } else {
      write_text(out, columns[0], index);
      return !columns[0].is_null(index);
    }
    return true;
  }

private:
  void write_object(std::string& out, std::span<const Column> columns, std::size_t row) const {
    out += '{';
    for (std::size_t i = 0; i < columns.size(); ++i) {
      out += json_labels_[i];
      write_json(out, columns[i], row);
    }
    out += '}';
  }

  void write_cells(std::string& out, std::span<const Column> columns, std::size_t row) {
    for (const Column& column : columns) {
      if (&column != columns.data()) out += ',';
      if (column.is_null(row)) continue;
      if (column.layout() == Layout::text && column.text(row).empty()) {
        out += "\"\"";
      } else if (column.type().holds_characters()) {
        write_csv_cell(out, column.text(row), CellContent::text);
      } else if (column.type().is_nested()) {
        cell_.clear();
        write_text(cell_, column, row);
        write_csv_cell(out, cell_, CellContent::other);
      } else {
        write_text(out, column, row);
      }
    }
  }

  Format format_;
  std::optional<std::size_t> field_;
  /// What stands before each column's value, such as `,"name":`.
  std::vector<std::string> json_labels_;
  std::string csv_names_;
  std::string cell_;
};

}  // namespace

std::unique_ptr<Encoder> make_column_encoder(Format format, const Schema& schema, std::optional<std::size_t> field) {
  return std::make_unique<ColumnEncoder>(format, schema, field);
}

}  // namespace weir::detail
