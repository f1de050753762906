#pragma once

#include "formats/src/csv_header.hpp"
#include "formats/src/line_decoding.hpp"
#include "weir/text_format.hpp"

namespace weir::detail {

/// The CSV rows under one header. `Store` puts one row's cells into a batch:
///
///     Store(const CsvHeader& header, const RecordType& type, const TextFormat& spelling);  // The header outlives it.
///     bool takes_empty_rows;  // Else a row whose cells are all empty is passed over.
///     void append(const CsvRow& row, Batch& batch);  // Throws ValueError with a whole clause.
///
/// It gets only rows that fit the header, so each has a cell for each of the header's `cells`.
template <class Store>
class CsvDecoder final : public Decoder {
public:
  CsvDecoder(CsvHeader header, const RecordType& type, const TextFormat& spelling)
      : header_{std::move(header)}, splitter_{header_.dialect}, store_{header_, type, spelling} {}

  std::size_t chunk_length(std::string_view bytes) const override { return header_.dialect.whole_length(bytes); }

  void decode_chunk(std::string_view chunk, Batch& batch, ChunkIndex& index) override {
    const Rows rows{.dialect = header_.dialect, .quoted = header_.dialect.may_join_lines(chunk)};
    decode_each_line(chunk, rows, batch, index, [&](std::string_view row) {
      if (rows.lines_in(row) > 1) refuse_swallowed_rows(row, batch);
      return append_row_of_file(row, batch);
    });
  }

  std::optional<ValueError> decode_line(std::string_view line, Batch& batch) override {
    return append_or_undo(batch, [&] { append_row(line, batch); });
  }

  std::optional<ValueError> decode_message(std::string_view message, Batch& batch) override {
    return append_or_undo(batch, [&] {
      if (!append_row(message, batch)) throw ValueError{"the row is empty"};
    });
  }

private:
  /// Cuts a chunk into rows. Only one with quotes can have a row of several lines.
  struct Rows {
    CsvDialect dialect;
    bool quoted;

    std::string_view first(std::string_view text) const {
      return quoted ? dialect.first_row(text) : text.substr(0, text.find(dialect.newline));
    }
    std::uint32_t lines_in(std::string_view row) const {
      return 1 + (quoted ? static_cast<std::uint32_t>(std::ranges::count(row, dialect.newline)) : 0);
    }
  };

  /// A file may also hold comments, and further headers.
  bool append_row_of_file(std::string_view text, Batch& batch) {
    if (text.starts_with(byte_order_mark)) [[unlikely]] {
      text.remove_prefix(byte_order_mark.size());
    }
    if (header_.dialect.is_comment(text)) return false;
    const std::size_t size = batch.size();
    try {
      return append_row(text, batch);
    } catch (ValueError& error) {
      batch.truncate(size);
      if (header_.is_repeated_by(text)) return false;
      if (text.starts_with('#')) error.cause += ". If such lines are comments, give --comment '#'";
      throw;
    }
  }

  /// A quote that starts one cell and another that ends a later one make a valid row of many. The sign of that is that
  /// its lines are records by themselves.
  void refuse_swallowed_rows(std::string_view text, Batch& batch) {
    CsvDialect unquoted = header_.dialect;
    unquoted.quote = 0;
    CsvSplitter splitter{unquoted};
    const std::size_t size = batch.size();
    const auto is_record = [&](std::string_view line) {
      const CsvRow row = splitter.split(line);
      const bool good =
          row.cells.size() == header_.names.size() && !append_or_undo(batch, [&] { store_.append(row, batch); });
      batch.truncate(size);
      return good;
    };
    std::size_t lines = 0;
    std::size_t records = 0;
    while (!text.empty()) {
      const auto line = text.substr(0, text.find(unquoted.newline));
      text.remove_prefix(std::min(line.size() + 1, text.size()));
      if (trim(line).empty()) continue;
      ++lines;
      if (is_record(line)) ++records;
    }
    if (records < 2 || 2 * records <= lines || header_.names.size() == 1) return;
    // Where any words make a record, the lines of a real cell often do.
    const bool takes_any_words = is_record('x' + filler_cells(header_.names.size() - 1));
    if (records < lines && takes_any_words) return;
    throw ValueError{"a quote joins " + std::to_string(lines) + " lines, of which " + std::to_string(records) +
                     " are rows by themselves. If quotes are just text in this file, give --no-quotes"};
  }

  std::string filler_cells(std::size_t count) const {
    std::string cells;
    for (; count > 0; --count) cells.append({header_.dialect.delimiter, 'x'});
    return cells;
  }

  bool append_row(std::string_view text, Batch& batch) {
    const CsvRow row = splitter_.split(text);
    const std::size_t used = row.used_cells();
    const bool full_width = row.cells.size() == header_.names.size();
    if (used == 0 && !(store_.takes_empty_rows && full_width)) return false;
    const bool header_again = header_.length > 0 && std::ranges::equal(row.cells, header_.names);
    if (header_again) return false;
    if (!full_width) header_.check_width(row.cells.size(), used);
    store_.append(row, batch);
    return true;
  }

  CsvHeader header_;
  CsvSplitter splitter_;
  Store store_;
};

}  // namespace weir::detail
