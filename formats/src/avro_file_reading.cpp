#include <fmt/format.h>

#include "avro_file.hpp"
#include "avro_reader.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t longest_avro_header = 16 << 20;
constexpr std::size_t largest_avro_block = 256 << 20;
constexpr std::size_t avro_part_bytes = 256 << 10;

struct AvroBlock {
  std::uint64_t offset = 0;
  std::uint64_t rows = 0;
  std::string bytes;
};

ValueError damaged_avro(std::uint64_t offset, std::string_view predicate) {
  return {fmt::format("this Avro file is damaged: the block at byte {} {}", offset, predicate)};
}

struct AvroRows final : DecodedRows {
  explicit AvroRows(const SchemaPtr& schema) : rows{schema} {}

  std::size_t size() const override { return rows.size(); }

  std::size_t bytes() const override {
    std::size_t total = size() * (sizeof(Millis) + sizeof(Tag));
    for (const Column& column : rows.columns()) total += column.bytes_of(0, size());
    return total;
  }

  std::unique_ptr<ColumnBatch> slice(std::size_t from, std::size_t to) override {
    auto part = std::make_unique<ColumnBatch>(rows.schema());
    part->copy_from(rows, from, to);
    return part;
  }

  ColumnBatch rows;
};

class AvroPart final : public RowPart {
public:
  AvroPart(const AvroRowReader& reader, SchemaPtr needed, Codec codec)
      : reader_{reader}, needed_{std::move(needed)}, codec_{codec} {}

  void add(AvroBlock block) {
    bytes += block.bytes.size();
    blocks_.push_back(std::move(block));
  }

  std::unique_ptr<DecodedRows> next_rows() override {
    constexpr std::size_t most_rows = 4096;
    constexpr std::size_t most_bytes = 1 << 20;
    auto rows = std::make_unique<AvroRows>(needed_);
    for (std::size_t decoded = 0; rows->size() < most_rows && decoded < most_bytes && has_row(); --rows_left_) {
      try {
        decoded += reader_.read(in_, rows->rows);
      } catch (const ValueError& error) {
        throw damaged_avro(blocks_[next_block_ - 1].offset, "has a record that " + error.cause);
      }
    }
    return rows->size() == 0 ? nullptr : std::move(rows);
  }

private:
  bool has_row() {
    while (rows_left_ == 0) {
      if (in_.size() > 0) throw damaged_avro(blocks_[next_block_ - 1].offset, "goes on after its records");
      if (next_block_ == blocks_.size()) return false;
      const AvroBlock& block = blocks_[next_block_++];
      if (!decompress(unpacked_, block.bytes, codec_, largest_avro_block))
        throw damaged_avro(block.offset, fmt::format("cannot be unpacked into {} MiB", largest_avro_block >> 20));
      constexpr std::uint64_t most_empty_records = 1 << 16;
      if (block.rows > unpacked_.size() + most_empty_records)
        throw damaged_avro(block.offset, "counts too many records");
      in_ = AvroBytes{unpacked_};
      rows_left_ = block.rows;
    }
    return true;
  }

  const AvroRowReader& reader_;
  SchemaPtr needed_;
  Codec codec_;
  std::vector<AvroBlock> blocks_;
  std::size_t next_block_ = 0;
  std::string unpacked_;
  AvroBytes in_{{}};
  std::uint64_t rows_left_ = 0;
};

struct AvroHeader {
  std::map<std::string, std::string> entries;
  std::string sync;
  std::size_t bytes = 0;

  /// Nothing if these are not yet all its bytes.
  static std::optional<AvroHeader> parse(std::string_view start) {
    AvroHeader header;
    AvroBytes in{start};
    try {
      in.take(avro_magic.size());
      while (std::uint64_t count = in.take_block_count()) {
        for (; count > 0; --count) {
          const std::string name{in.take_bytes()};
          header.entries[name] = in.take_bytes();
        }
      }
      header.sync = in.take(avro_sync_bytes);
    } catch (const ValueError& error) {
      if (in.ran_out()) return std::nullopt;
      throw ValueError{"this Avro file is damaged: its header " + error.cause};
    }
    header.bytes = start.size() - in.size();
    return header;
  }
};

Codec avro_codec_named(const std::string& name) {
  if (name.empty() || name == "null") return Codec::none;
  if (name == "deflate") return Codec::deflate;
  if (name == "snappy") return Codec::snappy;
  if (name == "zstandard") return Codec::zstd;
  throw ValueError{"this Avro file is packed with " + quote(name) + ", and Weir unpacks deflate, snappy and zstandard"};
}

std::string bytes_at(FileReader& file, std::uint64_t offset, std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(file.read_at(offset, bytes));
  return bytes;
}

class AvroFile final : public RowFile {
public:
  AvroFile(FileReader& file, AvroHeader header)
      : file_{file},
        type_{parse_avro_schema(header.entries["avro.schema"])},
        codec_{avro_codec_named(header.entries["avro.codec"])},
        sync_{std::move(header.sync)},
        offset_{header.bytes},
        size_{file.size()} {
    schema = columns_of(*type_);
    header_bytes = header.bytes;
  }

  void select(SchemaPtr needed) override {
    reader_.emplace(type_, *needed);
    needed_ = std::move(needed);
  }

  std::unique_ptr<RowPart> next_part(std::uint64_t row) override {
    size_ = file_.size();
    std::unique_ptr<AvroPart> part;
    while (!part || part->bytes < avro_part_bytes) {
      const std::uint64_t first_row = next_row_;
      auto block = next_block(row);
      if (!block) break;
      // One that counts no rows is looked into as well, since that count may be the damage.
      if (next_row_ <= row && first_row < row) continue;
      if (!part) {
        part = std::make_unique<AvroPart>(*reader_, needed_, codec_);
        part->first_row = first_row;
      }
      part->add(std::move(*block));
      part->end_offset = offset_;
    }
    return part;
  }

  bool is_cut_short() const override { return offset_ < size_; }
  std::uint64_t bytes_left() const override { return size_ - std::min(size_, offset_); }

private:
  /// Nothing if it is not whole. It has no bytes if all its rows come before `row`.
  std::optional<AvroBlock> next_block(std::uint64_t row) {
    constexpr std::size_t two_longs = 20;
    const std::string start = bytes_at(file_, offset_, two_longs);
    AvroBytes in{start};
    AvroBlock block{.offset = offset_};
    std::uint64_t length = 0;
    try {
      block.rows = in.take_count();
      length = in.take_count();
    } catch (const ValueError& error) {
      if (in.ran_out()) return std::nullopt;
      throw damaged_avro(offset_, error.cause);
    }
    if (length > largest_avro_block)
      throw damaged_avro(offset_, fmt::format("has more than {} MiB, which is the limit", largest_avro_block >> 20));
    const std::uint64_t content = offset_ + start.size() - in.size();
    if (content + length + avro_sync_bytes > size_) return std::nullopt;
    if (next_row_ + block.rows > row || next_row_ >= row) block.bytes = bytes_at(file_, content, length);
    if (bytes_at(file_, content + length, avro_sync_bytes) != sync_)
      throw damaged_avro(offset_, "lacks its end marker");
    offset_ = content + length + avro_sync_bytes;
    next_row_ += block.rows;
    return block;
  }

  FileReader& file_;
  AvroTypePtr type_;
  Codec codec_;
  std::string sync_;
  SchemaPtr needed_;
  std::optional<AvroRowReader> reader_;
  std::uint64_t offset_;
  std::uint64_t size_;
  std::uint64_t next_row_ = 0;
};

}  // namespace

std::unique_ptr<RowFile> open_avro_file(FileReader& file) {
  for (std::size_t count = 16 << 10; count <= longest_avro_header; count *= 4) {
    const std::string start = bytes_at(file, 0, count);
    if (auto header = AvroHeader::parse(start)) return std::make_unique<AvroFile>(file, std::move(*header));
    if (start.size() < count) return nullptr;
  }
  throw ValueError{
      fmt::format("this Avro file's header has more than {} MiB, which is the limit", longest_avro_header >> 20)};
}

}  // namespace weir::detail
