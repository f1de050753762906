#pragma once

#include <deque>
#include <future>

#include "formats/src/row_converter.hpp"
#include "formats/src/row_file.hpp"
#include "io/src/growing_file.hpp"
#include "split_file_reader.hpp"

namespace weir::detail {

/// One row, of the columns that have the same value all through a file. `stored` are the file's own, and one that is
/// named like a constant is not read. Throws ValueError.
using FileConstants = std::function<std::unique_ptr<ColumnBatch>(const std::string& path, const Schema& stored)>;

/// The values in the names of its folders, as text, for the columns that it lacks.
std::unique_ptr<ColumnBatch> partition_constants(const std::string& path, const Schema& stored);

/// Reads one Parquet or Avro file.
///
/// The task's thread reads the bytes of a few parts, and the parser threads decode those side by side, a run of rows at
/// a time. The task's thread then makes the records, straight into its batch. The position's line is the next row's
/// number, and its fingerprint reaches nearly to the end of that row's part.
class RowFileReader final : public SplitFileReader {
public:
  RowFileReader(RowFileFormat format, std::unique_ptr<GrowingFile> input, AtEndOfFile at_end, FileSplit split,
                FileConstants constants);
  ~RowFileReader() override;

  ReadStatus read_records(ReadCall& call) override;
  std::optional<std::uint64_t> backlog() const override;
  std::string where(std::size_t index) const override { return place_of(first_of_last_read_ + index); }
  FilePosition file_position() const override { return split_.position; }
  bool holds_unfinished_end() const override { return !fault_of_head_.empty(); }

private:
  struct Piece {
    std::uint64_t first_row = 0;
    std::unique_ptr<DecodedRows> rows;
  };

  /// While `run` is under way, all else here belongs to its thread.
  struct Decoding {
    std::unique_ptr<RowPart> part;
    Fingerprint fingerprint;
    std::uint64_t next_row = 0;
    std::deque<Piece> pieces;
    bool ended = false;
    std::future<void> run;
  };

  std::string place_of(std::uint64_t row) const;
  ReadStatus read_rows(ReadCall& call);
  bool open();
  void choose_columns();
  Fingerprint fingerprint_of(std::uint64_t length) const;
  bool next_pieces(const ReadCall& call);
  void start_run(Decoding& decoding, const ReadCall& call);
  void decode(Decoding& decoding, std::size_t most_bytes) const;
  std::unique_ptr<ColumnBatch> with_constants(std::unique_ptr<ColumnBatch> rows) const;
  std::size_t convert(std::size_t from, std::size_t to, ReadCall& call);
  void hand_out(ReadCall& call);
  ReadStatus at_end(std::uint64_t size);

  RowFileFormat format_;
  std::unique_ptr<GrowingFile> input_;
  AtEndOfFile at_end_;
  FileConstants constants_of_;
  RowsWanted wanted_;
  /// Counted from 0.
  const std::uint64_t first_row_;

  std::unique_ptr<RowFile> file_;
  std::unique_ptr<ColumnBatch> constants_;
  /// The file's columns and then the constants: all of them, and those that are needed.
  SchemaPtr all_;
  SchemaPtr needed_;
  std::unique_ptr<RowConverter> converter_;
  std::deque<Decoding> decodings_;

  /// What is being handed out, and the fingerprint of its part.
  std::deque<Piece> pieces_;
  Fingerprint fingerprint_;
  std::uint64_t first_of_last_read_ = 0;
  /// Some rows of the first piece, from the position or before it.
  std::unique_ptr<ColumnBatch> slice_;
  std::uint64_t slice_start_ = 0;
  /// One of them is bad, so they are taken one at a time.
  bool slice_is_doubtful_ = false;
};

}  // namespace weir::detail
