#pragma once

#include <atomic>
#include <deque>
#include <future>

#include "split_file_reader.hpp"

namespace weir::detail {

/// Reads one file or pipe of text, in whatever format its head shows.
///
/// It cuts the bytes into chunks of whole records, which the parser threads decode ahead of need. `read_records` hands
/// out the records of the oldest chunk, and moves the position past just those.
class FileSplitReader final : public SplitFileReader {
public:
  FileSplitReader(std::unique_ptr<ByteStream> input, FileSplit split);
  ~FileSplitReader() override;

  ReadStatus read_records(ReadCall& call) override;
  bool wait(Duration longest) override { return input_->wait(longest); }
  std::optional<std::uint64_t> backlog() const override;
  std::optional<std::uint64_t> unfetched() const override { return input_->bytes_left(); }
  std::string where(std::size_t index) const override;

  FilePosition file_position() const override;
  bool holds_unfinished_end() const override;
  void take_unfinished_line(bool take) override { takes_unfinished_line_ = take; }

private:
  struct Place {
    std::uint64_t offset = 0;
    std::uint64_t line = 1;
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
  bool read_head(ReadCall& call);
  bool try_head();
  void pass_over(std::size_t count);
  void resume(ReadCall& call);
  bool finish_continued_line(ReadCall& call);
  void retire_current_chunk();
  bool is_whole_and_good(Chunk& chunk, std::size_t length) const;
  bool parses_ahead() const { return input_->is_file() && has_cores_to_spare(instances_); }
  bool start_chunk();
  bool next_chunk(ReadCall& call);
  void check_named_columns();
  std::string describe_never_seen() const;
  void refuse_never_seen() const;
  bool chunk_used_up() const;
  void hand_out(ReadCall& call);
  void advance(ChunkIndex::Place place);
  std::uint64_t hash_of_first(std::uint64_t bytes) const;
  [[noreturn]] void refuse(std::uint64_t line, std::string_view cause) const;

  std::unique_ptr<ByteStream> input_;

  std::optional<FileHead> head_;
  std::string first_bytes_;
  /// Those before the current chunk or, if there is none, before the position.
  std::string last_bytes_;
  bool takes_unfinished_line_ = false;
  bool records_close_themselves_ = false;
  bool ended_ = false;
  /// Unset until the first records. See Decoder::never_seen.
  std::optional<std::vector<std::string>> never_seen_;
  std::vector<std::string> seen_names_;

  /// Read, and not yet part of a chunk.
  std::vector<char> tail_;
  /// The tail is past the limit for one record. That is reported after the records before it.
  bool overlong_ = false;
  /// What should give nearly a batch of records, which then need no copying.
  std::size_t chunk_bytes_;
  std::size_t largest_limit_ = 0;
  std::size_t instances_ = 1;
  std::deque<Pending> pending_;
  std::vector<std::unique_ptr<Chunk>> spare_;

  std::unique_ptr<Chunk> current_;
  Place chunk_start_;
  Place position_;
  std::size_t next_record_ = 0;
  std::size_t next_bad_row_ = 0;
  std::size_t first_of_last_read_ = 0;
};

}  // namespace weir::detail
