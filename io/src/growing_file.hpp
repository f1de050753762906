#pragma once

#include "byte_stream.hpp"

namespace weir::detail {

/// The bytes of a file that another program appends to, and may at any moment empty and fill again. It never ends.
///
/// After each read it checks that the bytes before the new ones are still those that it read. If not, it gives no more,
/// so it never joins the start of one content to the rest of another.
class GrowingFile final : public ByteStream {
public:
  static constexpr std::uint64_t no_limit = UINT64_MAX;

  GrowingFile(std::unique_ptr<FileReader> file, std::string name) : file_{std::move(file)}, name_{std::move(name)} {}

  std::size_t read(std::span<char> target) override;
  bool skip(std::uint64_t count) override;
  bool ended() const override { return false; }
  bool wait(Duration /*longest*/) override { return false; }
  bool is_file() const override { return true; }
  bool seeks() const override { return true; }
  std::optional<std::uint64_t> bytes_left() override { return std::max(file_->size(), offset_) - offset_; }
  const std::string& name() const override { return name_; }

  void rename(std::string name) { name_ = std::move(name); }
  /// It acts as if the file were no longer than this.
  void set_limit(std::uint64_t limit) { limit_ = limit; }
  std::uint64_t limit() const { return limit_; }
  std::uint64_t offset() const { return offset_; }
  /// For a format that is not read from first to last.
  FileReader& file() { return *file_; }
  FileStatus status() { return file_->status(); }
  /// Whether the file still holds what was last read. Once false, it stays so.
  bool intact();

private:
  std::unique_ptr<FileReader> file_;
  std::string name_;
  std::uint64_t offset_ = 0;
  std::uint64_t limit_ = no_limit;
  /// The last that were read. They end at `last_end_`.
  std::string last_bytes_;
  std::uint64_t last_end_ = 0;
  bool rewritten_ = false;
};

}  // namespace weir::detail
