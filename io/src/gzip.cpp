#include "gzip.hpp"

#include <zlib.h>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr std::string_view gzip_magic = "\x1f\x8b";
constexpr std::size_t gzip_bytes_per_read = 16 << 10;

class UnpackingStream final : public ByteStream {
public:
  explicit UnpackingStream(std::unique_ptr<ByteStream> stored) : stored_{std::move(stored)} {}

  ~UnpackingStream() override {
    if (packing_ == Packing::gzip) ::inflateEnd(&zlib_);
  }

  std::size_t read(std::span<char> target) override {
    if (packing_ == Packing::unknown) detect_packing();
    if (packing_ == Packing::unknown) return 0;
    const auto count = packing_ == Packing::gzip ? read_packed(target) : read_plain(target);
    ended_ = count == 0 && stored_->ended();
    return count;
  }

  bool skip(std::uint64_t count) override {
    return packing_ == Packing::none && held_.empty() ? stored_->skip(count) : ByteStream::skip(count);
  }

  bool ended() const override { return ended_; }
  bool wait(Duration longest) override { return stored_->wait(longest); }
  bool seeks() const override { return packing_ == Packing::none && stored_->seeks(); }
  bool is_file() const override { return stored_->is_file(); }
  std::optional<std::uint64_t> bytes_left() override { return stored_->bytes_left(); }
  const std::string& name() const override { return stored_->name(); }

private:
  enum class Packing : std::uint8_t { unknown, none, gzip };

  /// It stays unknown while all that has come could be the start of gzip.
  void detect_packing() {
    while (held_.size() < gzip_magic.size() && gzip_magic.starts_with(held_)) {
      char byte = 0;
      if (stored_->read({&byte, 1}) == 1) held_ += byte;
      else if (stored_->ended()) break;
      else return;
    }
    constexpr int with_gzip_header = 16;
    if (held_ == gzip_magic && ::inflateInit2(&zlib_, MAX_WBITS + with_gzip_header) != Z_OK) throw std::bad_alloc{};
    packing_ = held_ == gzip_magic ? Packing::gzip : Packing::none;
  }

  std::size_t read_plain(std::span<char> target) {
    const auto count = held_.copy(target.data(), target.size());
    held_.erase(0, count);
    return count < target.size() ? count + stored_->read(target.subspan(count)) : count;
  }

  std::size_t read_packed(std::span<char> target) {
    zlib_.next_out = reinterpret_cast<Bytef*>(target.data());
    zlib_.avail_out = static_cast<uInt>(target.size());
    while (zlib_.avail_out > 0) {
      if (held_.empty()) {
        held_.resize(gzip_bytes_per_read);
        held_.resize(stored_->read(held_));
      }
      if (held_.empty() && !in_member_) break;
      zlib_.next_in = reinterpret_cast<Bytef*>(held_.data());
      zlib_.avail_in = static_cast<uInt>(held_.size());
      const int result = ::inflate(&zlib_, Z_NO_FLUSH);
      held_.erase(0, held_.size() - zlib_.avail_in);
      if (result == Z_BUF_ERROR) {
        if (stored_->ended() && zlib_.avail_out == target.size())
          throw Error{printable(name()) + ": the gzip data is cut short. Fetch the file again."};
        break;
      }
      if (result != Z_OK && result != Z_STREAM_END)
        throw Error{printable(name()) + ": the gzip data is damaged. Fetch the file again."};
      in_member_ = result == Z_OK;
      if (!in_member_) ::inflateReset(&zlib_);
    }
    return target.size() - zlib_.avail_out;
  }

  std::unique_ptr<ByteStream> stored_;
  Packing packing_ = Packing::unknown;
  /// Stored bytes that were read and not yet used.
  std::string held_;
  z_stream zlib_{};
  /// A gzip file is any number of members, one after another, and may end only between two.
  bool in_member_ = false;
  bool ended_ = false;
};

}  // namespace

bool is_gzipped(FileReader& file) {
  std::string start(gzip_magic.size(), '\0');
  return file.read_at(0, start) == start.size() && start == gzip_magic;
}

std::unique_ptr<ByteStream> unpack_if_gzipped(std::unique_ptr<ByteStream> stored) {
  return std::make_unique<UnpackingStream>(std::move(stored));
}

}  // namespace weir::detail
