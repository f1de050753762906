#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

// What libweir_parquet.so offers. That module alone links Apache Arrow, and rows cross by Arrow's C data interface.
// All calls throw std::runtime_error. Whoever changes this file also changes the number in the entry's name.

struct ArrowArray;
struct ArrowSchema;

namespace weir::detail {

class ParquetRowGroup {
public:
  virtual ~ParquetRowGroup() = default;
  /// Returns the bytes that they take, or nothing at its end. It reads no file, and may be called on any thread.
  virtual std::optional<std::size_t> next(ArrowArray& rows) = 0;
};

class ParquetInput {
public:
  virtual ~ParquetInput() = default;
  /// Of the chosen columns, which at first are all.
  virtual void describe(ArrowSchema& schema) = 0;
  /// Each path names a column, and then fields within it.
  virtual void choose(const std::vector<std::vector<std::string>>& paths) = 0;
  virtual int row_groups() const = 0;
  virtual std::int64_t rows_in(int group) const = 0;
  virtual std::unique_ptr<ParquetRowGroup> read(int group) = 0;
};

class ParquetOutput {
public:
  virtual ~ParquetOutput() = default;
  /// Takes the array over.
  virtual void write_row_group(ArrowArray& rows) = 0;
  virtual void finish() = 0;
};

class ParquetModule {
public:
  /// These return false if they fail.
  using ReadAt = std::function<bool(std::uint64_t offset, std::span<char> target)>;
  using Write = std::function<bool(std::string_view bytes)>;

  virtual std::unique_ptr<ParquetInput> open(std::uint64_t size, ReadAt read_at, bool int96_as_nanoseconds) const = 0;
  /// Takes the schema over. The codec is as Arrow names it.
  virtual std::unique_ptr<ParquetOutput> create(ArrowSchema& schema, const std::string& codec, Write write) const = 0;

protected:
  ~ParquetModule() = default;
};

}  // namespace weir::detail

extern "C" [[gnu::visibility("default")]] const weir::detail::ParquetModule* weir_parquet_module_1();
