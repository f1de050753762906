#pragma once

#include "formats/src/csv.hpp"
#include "formats/src/json_decoder.hpp"
#include "weir/files.hpp"

namespace weir::detail {

/// Some whole rows of a file and the records that they give. Chunks are parsed side by side, and used in order.
struct Chunk {
  /// Counted from the chunk's start.
  struct Place {
    std::uint32_t bytes = 0;
    std::uint32_t lines = 0;
  };
  struct Row {
    std::uint32_t first_line;
    Place end;
  };
  struct BadRow {
    /// How many records come before it.
    std::size_t after;
    Row row;
    std::string cause;
    std::string text;
  };

  void parse(const RecordMaker& maker, char newline);

  /// `length` bytes of rows, then room for more and padding.
  std::vector<char> text;
  std::size_t length = 0;
  /// One of the two.
  std::optional<CsvDecoder> csv;
  std::unique_ptr<JsonDecoder> json;

  BatchPtr records;
  std::vector<Row> rows;
  std::vector<BadRow> bad_rows;
  Place end;
};

}  // namespace weir::detail
