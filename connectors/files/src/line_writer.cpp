#include "line_writer.hpp"

#include "weir/detail/json.hpp"
#include "weir/text_format.hpp"

namespace weir::detail {
namespace {

void append_cell(std::string& out, std::string_view cell, bool is_text) {
  const auto content = trim(cell);
  const bool formula = is_text && !content.empty() &&
                       (std::string_view{"=+-@"}.find(content.front()) != std::string_view::npos ||
                        cell.front() == '\t' || cell.front() == '\r');
  // A spreadsheet may split at semicolons or tabs, so those are quoted too.
  const bool quoted =
      formula || content.size() != cell.size() || cell.find_first_of("\",;\t\r\n") != std::string_view::npos;
  if (quoted) out += '"';
  if (formula) out += '\'';
  for (const char c : cell) out.append(c == '"' ? 2 : 1, c);
  if (quoted) out += '"';
}

}  // namespace

LineWriter::LineWriter(const RecordType& type, FileFormat format)
    : type_{type}, format_{format}, columns_{leaf_fields_of(*type.info)} {
  if (format != FileFormat::csv) return;
  for (const auto& column : columns_) header_ += column.path + (&column == &columns_.back() ? '\n' : ',');
}

void LineWriter::write_csv(const char* record, std::string& out) {
  for (const auto& column : columns_) {
    const TypeInfo* type = column.type;
    cell_.clear();
    write_text(cell_, *type, record + column.offset);
    while (type->kind == Kind::optional) type = type->element;
    append_cell(out, cell_, type->kind == Kind::text);
    if (&column != &columns_.back()) out += ',';
  }
}

void LineWriter::write(Batch& batch, std::size_t from, std::size_t to, std::string& out, FunctionRef<void()> spill) {
  for (std::size_t i = from; i < to; ++i) {
    const char* record = static_cast<const char*>(type_.record_at(batch, i));
    if (format_ == FileFormat::csv) write_csv(record, out);
    else write_json(out, *type_.info, record);
    out += '\n';
    if (out.size() >= (60 << 10)) spill();
  }
}

}  // namespace weir::detail
