#pragma once

#include "formats/src/json_stops.hpp"
#include "json_line_shapes.hpp"

namespace weir::detail::query {

/// Reads the lines of a JSON file that look like earlier ones, straight into their columns. It compares the text
/// between two values whole, and so never looks for a name. It gives just what JsonRowReader would, and leaves to that
/// any line that is odd or wrong.
class JsonLineReader {
public:
  JsonLineReader(const FormatFields& fields, JsonRules rules);

  // As in RowParser.
  void start_chunk(std::string_view chunk);
  void read(ChunkIndex::Place& place, ColumnBatch& rows, std::vector<ChunkIndex::Entry>& entries);

private:
  using Move = JsonLineShapes::Move;

  /// Where a target's values go.
  struct Destination {
    Column::Cells cells;
    Column* column = nullptr;
    /// For one value that the general reader reads.
    Column single;
  };

  bool read_block(ChunkIndex::Place& place, std::size_t lines, ColumnBatch& rows,
                  std::vector<ChunkIndex::Entry>& entries);
  void add_null_rows(ColumnBatch& rows, std::size_t count);
  void drop_unused_rows(std::size_t size);
  std::string_view rest_of_line(const char* at) const;

  // These return where what they read ends, or null if it is not what they expect.
  const char* read_line(const char* at, std::size_t row);
  const char* read_value(const Move& move, const char* at, std::size_t row);
  const char* read_string(const char* at, std::string_view& text);
  const char* read_timestamp(const char* at, const Destination& to, std::size_t row);
  const char* read_real(const char* at, const Destination& to, std::size_t row) const;
  const char* read_other(const char* at, std::size_t target, std::size_t row);
  const char* skip_value(const char* at) const;

  char time_separator_;
  std::vector<std::string> nulled_;
  JsonRowReader general_;
  JsonLineShapes shapes_;
  bool usable_;
  std::vector<Destination> destinations_;

  /// The chunk's whole lines, or none if it is not UTF-8.
  std::string_view text_;
  JsonStops stops_;
  std::string unescaped_;
  /// The last timestamp's text up to its minute, and that minute.
  std::array<std::uint64_t, 2> minute_text_{};
  std::optional<Millis> minute_;
  /// Where it keeps failing, it leaves ever more lines alone.
  std::size_t pause_ = 0;
  std::size_t lines_to_leave_ = 0;
};

}  // namespace weir::detail::query
