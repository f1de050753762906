#include "csv_cells.hpp"
#include "csv_decoder.hpp"
#include "struct_formats.hpp"
#include "value_parser.hpp"
#include "weir/detail/text_words.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

struct WantedLeaf {
  WantedColumn column;
  LeafField leaf;
};

std::vector<WantedLeaf> wanted_leaves(const TypeInfo& type, const TextFormat& spelling) {
  std::vector<WantedLeaf> wanted;
  for (const auto& leaf : leaf_fields_of(type)) {
    const auto renaming = spelling.columns.find(leaf.path);
    const bool renamed = renaming != spelling.columns.end();
    const auto& name = renamed ? renaming->second : leaf.path;
    if (leaf.path == spelling.whole_row || name.empty()) continue;
    wanted.push_back(
        {{.name = name, .required = renamed || leaf.type->kind != Kind::optional, .may_be_joined = is_time(*leaf.type)},
         leaf});
  }
  return wanted;
}

bool is_numeric(const TypeInfo& type) {
  if (type.kind == Kind::optional) return is_numeric(*type.element);
  return type.kind == Kind::number || holds_decimals(type) || type.kind == Kind::floating ||
         type.kind == Kind::signed_integer || type.kind == Kind::unsigned_integer;
}

/// Puts a row's cells into a struct's fields. See CsvDecoder.
class StructCsvStore {
public:
  static constexpr bool takes_empty_rows = false;

  StructCsvStore(const CsvHeader& header, const RecordType& type, const TextFormat& spelling)
      : header_{header}, append_default_{type.append_default}, values_{spelling}, decimal_mark_{spelling.decimal_mark} {
    const auto wanted = wanted_leaves(*type.info, spelling);
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      const auto cell = header.cells[i];
      if (!cell) continue;
      const LeafField& leaf = wanted[i].leaf;
      if (!header.further_cells[i].empty()) {
        joined_.push_back({leaf, *cell, header.further_cells[i]});
        continue;
      }
      const bool doubtful_point = is_numeric(*leaf.type) && has_doubtful_points(header.dialect, spelling);
      bindings_.push_back({*cell, leaf.offset, leaf.type, doubtful_point});
    }
    for (const auto& leaf : leaf_fields_of(*type.info)) {
      if (leaf.path == spelling.whole_row) whole_row_offset_ = leaf.offset;
    }
  }

  void append(const CsvRow& row, Batch& batch) const {
    char* const record = static_cast<char*>(append_default_(batch));
    for (const auto& [cell, offset, type, doubtful_point] : bindings_) {
      const auto text = row.cells[cell];
      void* const field = record + offset;
      if (type->kind == Kind::text && row.known_ascii) {
        *static_cast<std::string*>(field) = text;
        continue;
      }
      if (const auto whole = only_digits(text); whole && values_.store_quickly(*whole, *type, field)) continue;
      try {
        if (!row.known_ascii) check_utf8(text);
        if (doubtful_point) check_point(text);
        values_.parse(text, *type, field);
      } catch (const ValueError& error) {
        throw ValueError{quote(header_.names[cell]) + ' ' + error.cause};
      }
    }
    for (const Joined& time : joined_) store_joined(time, row, record);
    if (whole_row_offset_)
      write_row_as_json(reinterpret_cast<Json*>(record + *whole_row_offset_)->text, header_, row, decimal_mark_);
  }

private:
  struct Binding {
    std::size_t cell;
    std::size_t offset;
    const TypeInfo* type;
    bool doubtful_point;
  };

  /// A time that is spread over several cells.
  struct Joined {
    LeafField leaf;
    std::size_t first_cell;
    std::vector<std::size_t> further_cells;
  };

  void store_joined(const Joined& time, const CsvRow& row, char* record) const {
    std::string text{row.cells[time.first_cell]};
    for (const std::size_t cell : time.further_cells) {
      // The date alone would be read as midnight.
      if (row.cells[cell].empty() && !text.empty()) throw ValueError{quote(header_.names[cell]) + " is empty"};
      if (!row.cells[cell].empty()) text.append(1, ' ').append(row.cells[cell]);
    }
    try {
      values_.parse(text, *time.leaf.type, record + time.leaf.offset);
    } catch (const ValueError& error) {
      throw ValueError{quote(header_.names[time.first_cell]) + ", with the columns joined to it, " + error.cause};
    }
  }

  const CsvHeader& header_;
  void* (*append_default_)(Batch& batch);
  ValueParser values_;
  DecimalMark decimal_mark_;
  std::vector<Binding> bindings_;
  std::vector<Joined> joined_;
  std::optional<std::size_t> whole_row_offset_;
};

}  // namespace

std::vector<WantedColumn> wanted_struct_columns(const TypeInfo& type, const TextFormat& spelling) {
  std::vector<WantedColumn> columns;
  for (auto& wanted : wanted_leaves(type, spelling)) columns.push_back(std::move(wanted.column));
  return columns;
}

std::unique_ptr<Decoder> make_struct_csv_decoder(const CsvHeader& header, const RecordType& type,
                                                 const TextFormat& spelling) {
  return std::make_unique<CsvDecoder<StructCsvStore>>(header, type, spelling);
}

}  // namespace weir::detail
