#pragma once

#include "formats/src/csv_header.hpp"
#include "formats/src/line_decoding.hpp"
#include "weir/text_format.hpp"

namespace weir::detail {

/// The CSV rows under one header. `Store` puts one row's cells into a batch:
///
///     Store(const CsvHeader& header, const RecordType& type, const TextFormat& spelling);  // The header outlives it.
///     static constexpr bool takes_empty_rows;  // Else a row whose cells are all empty is passed over.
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
    const Rows rows{.dialect = header_.dialect, .quoted = chunk.find('"') != npos};
    decode_each_line(chunk, rows, batch, index, [&](std::string_view row) { return append_row(row, batch); });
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

  bool append_row(std::string_view text, Batch& batch) {
    const CsvRow row = splitter_.split(text);
    const std::size_t used = row.used_cells();
    const bool full_width = row.cells.size() == header_.names.size();
    if (used == 0 && !(Store::takes_empty_rows && full_width)) return false;
    if (!full_width) header_.check_width(row.cells.size(), used);
    store_.append(row, batch);
    return true;
  }

  CsvHeader header_;
  CsvSplitter splitter_;
  Store store_;
};

}  // namespace weir::detail
