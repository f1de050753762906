#pragma once

#include <deque>
#include <future>

#include "byte_input.hpp"
#include "formats/src/file_head.hpp"
#include "weir/source.hpp"

namespace weir::detail {

/// Reads one file or pipe of CSV or JSON lines.
class TextFileReader final : public AnyReader {
public:
  TextFileReader(const std::string& path, const std::string& position, const TextFormat& format, const RecordType& type,
                 bool follow, bool only_input, std::shared_ptr<std::atomic<int>> open_readers);
  ~TextFileReader() override;

  ReadStatus read_records(ReadCall& call) override;
  std::string position() const override;
  bool wait(Duration longest) override { return input_.wait(longest); }
  std::optional<std::uint64_t> backlog() const override { return input_.bytes_left(); }
  std::string where(std::size_t index) const override;

private:
  struct Position {
    std::uint64_t offset = 0;
    std::uint64_t line = 1;
    /// Of the file's first bytes, to notice when another file has taken its name.
    std::uint64_t fingerprint = 0;
    WEIR_FIELDS(Position, offset, line, fingerprint)
  };
  /// Some whole records of the file. Chunks are decoded side by side, and used in order.
  struct Chunk {
    /// `length` bytes of records, then room for more and padding.
    std::vector<char> text;
    std::size_t length = 0;
    std::unique_ptr<Decoder> decoder;
    BatchPtr records;
    ChunkIndex index;
  };
  struct Pending {
    std::unique_ptr<Chunk> chunk;
    std::future<void> parsed;
  };

  bool read_more(std::vector<char>& text, std::size_t& length);
  bool read_head();
  void resume();
  bool parses_ahead() const;
  bool start_chunk();
  bool next_chunk(std::size_t batch_size);
  void check_named_columns();
  std::string describe_never_seen() const;
  void refuse_never_seen() const;
  void advance(ChunkIndex::Place place);
  std::uint64_t fingerprint(std::uint64_t offset) const;
  [[noreturn]] void refuse(std::uint64_t line, std::string_view cause) const;

  ByteInput input_;
  std::string path_;
  const TextFormat& format_;
  RecordType type_;
  bool only_input_;
  std::shared_ptr<std::atomic<int>> open_readers_;
  std::optional<Position> resume_at_;

  std::optional<FileHead> head_;
  std::string first_bytes_;
  std::optional<std::vector<std::string>> never_seen_;
  std::vector<std::string> seen_names_;

  /// Read, and not yet part of a chunk.
  std::vector<char> tail_;
  bool overlong_ = false;
  /// What should give nearly a batch of records, which then need no copying.
  std::size_t chunk_bytes_;
  std::size_t largest_limit_ = 0;
  std::deque<Pending> pending_;
  std::vector<std::unique_ptr<Chunk>> spare_;

  std::unique_ptr<Chunk> current_;
  Position chunk_start_;
  Position position_;
  std::size_t next_record_ = 0;
  std::size_t next_bad_row_ = 0;
  std::size_t first_of_last_read_ = 0;
};

}  // namespace weir::detail
