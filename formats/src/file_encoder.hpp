#pragma once

#include <functional>

#include "formats/src/encoder.hpp"
#include "formats/src/row_maker.hpp"
#include "io/src/compression.hpp"
#include "io/src/file_system.hpp"

// Whole files, in any format.

namespace weir::detail {

using WriteBytes = std::function<void(std::string_view bytes)>;

/// Where one file's bytes go, and its records that the format cannot hold.
struct FileOutput {
  WriteBytes write;
  std::function<void(std::string cause, std::string record)> refuse;
  /// The same for all files that may be joined, and hard to guess.
  std::string series;
};

/// Files with equal heads can be joined.
struct WrittenHead {
  /// How many bytes come before the first record.
  std::uint64_t bytes = 0;
  std::uint64_t hash = 0;

  static WrittenHead of(std::string_view head) { return {head.size(), hash_bytes(head)}; }
  friend bool operator==(const WrittenHead&, const WrittenHead&) = default;
};
WEIR_RECORD(WrittenHead, bytes, hash);

/// Makes one file. It writes nothing until it has a record.
class FileEncoder {
public:
  virtual ~FileEncoder() = default;

  /// False if these records need other columns than the file has. It has then taken none of them.
  [[nodiscard]] virtual bool add(Batch& records, std::size_t from, std::size_t to) = 0;
  /// How much it has not written yet.
  virtual std::size_t held_bytes() const = 0;
  virtual void flush() = 0;
  virtual void finish() { flush(); }
  /// Once it has written.
  virtual WrittenHead head() const = 0;
};

/// How one instance of a sink makes its files.
struct OutputFormat {
  /// With its dot.
  std::string extension;
  std::function<std::unique_ptr<FileEncoder>(FileOutput output)> open;
  /// Set for a format whose files end in a footer. A file of any other is whole after each `flush`, and two are joined
  /// by leaving out the second's head.
  std::function<void(std::span<const std::string> paths, FileSystem& files, const WriteBytes& write)> join;
};

OutputFormat text_output(std::function<std::unique_ptr<Encoder>()> make, std::string extension, Codec codec);

/// Gathers rows, and hands on many at a time.
class RowsEncoder : public FileEncoder {
public:
  bool add(Batch& records, std::size_t from, std::size_t to) final;
  std::size_t held_bytes() const final { return held_bytes_; }
  void flush() final;

protected:
  RowsEncoder(RecordType type, RowMaker maker, FileOutput output, std::size_t most_bytes);
  virtual void write_rows(ColumnBatch& rows) = 0;

  FileOutput output_;

private:
  RecordType type_;
  RowMaker maker_;
  ColumnBatch rows_;
  std::size_t most_bytes_;
  std::size_t held_bytes_ = 0;
};

/// Makes a format for records of this type, which the RowMaker takes. Throws UsageError if it cannot hold its rows.
using TypedOutput = std::function<OutputFormat(const RecordType& type, const RowMaker& maker)>;

/// For Dynamic records. A file has the columns that hold all of the instance's records so far.
OutputFormat output_with_found_columns(const TypedOutput& typed, std::vector<std::string> left_out);

}  // namespace weir::detail
