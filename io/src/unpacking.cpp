#include "unpacking.hpp"

#include <fmt/format.h>

#include "compression.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr std::string_view gzip_magic = "\x1f\x8b";
constexpr std::string_view zstd_magic = "\x28\xb5\x2f\xfd";
/// A frame to be skipped, with which pzstd starts its files.
constexpr std::string_view zstd_padding_magic = "\x50\x2a\x4d\x18";
constexpr std::size_t packed_bytes_per_read = 16 << 10;

Codec codec_of(std::string_view start) {
  if (start.starts_with(gzip_magic)) return Codec::gzip;
  return start.starts_with(zstd_magic) || start.starts_with(zstd_padding_magic) ? Codec::zstd : Codec::none;
}

class UnpackingStream final : public ByteStream {
public:
  explicit UnpackingStream(std::unique_ptr<ByteStream> stored) : stored_{std::move(stored)} {}

  std::size_t read(std::span<char> target) override {
    if (!codec_) detect_codec();
    if (!codec_) return 0;
    const auto count = decompressor_ ? read_packed(target) : read_plain(target);
    ended_ = count == 0 && stored_->ended();
    return count;
  }

  bool skip(std::uint64_t count) override {
    return codec_ == Codec::none && held_.empty() ? stored_->skip(count) : ByteStream::skip(count);
  }

  bool ended() const override { return ended_; }
  bool wait(Duration longest) override { return stored_->wait(longest); }
  bool seeks() const override { return codec_ == Codec::none && stored_->seeks(); }
  bool is_file() const override { return stored_->is_file(); }
  std::optional<std::uint64_t> bytes_left() override { return stored_->bytes_left(); }
  const std::string& name() const override { return stored_->name(); }

private:
  /// It stays unknown while all that has come could be the start of a magic number.
  void detect_codec() {
    const auto may_follow = [&](std::string_view magic) {
      return held_.size() < magic.size() && magic.starts_with(held_);
    };
    while (may_follow(gzip_magic) || may_follow(zstd_magic) || may_follow(zstd_padding_magic)) {
      char byte = 0;
      if (stored_->read({&byte, 1}) == 1) held_ += byte;
      else if (stored_->ended()) break;
      else return;
    }
    codec_ = codec_of(held_);
    if (codec_ != Codec::none) decompressor_ = Decompressor::of(*codec_);
  }

  std::size_t read_plain(std::span<char> target) {
    const auto count = held_.copy(target.data(), target.size());
    held_.erase(0, count);
    return count < target.size() ? count + stored_->read(target.subspan(count)) : count;
  }

  std::size_t read_packed(std::span<char> target) {
    std::size_t filled = 0;
    while (filled < target.size()) {
      if (held_.empty()) {
        held_.resize(packed_bytes_per_read);
        held_.resize(stored_->read(held_));
      }
      if (held_.empty() && !in_member_) break;
      const auto step = decompressor_->step(held_, target.subspan(filled));
      if (step.damaged) refuse("damaged");
      held_.erase(0, step.read);
      filled += step.written;
      in_member_ = !step.at_boundary;
      if (step.read + step.written > 0 || step.at_boundary) continue;
      if (stored_->ended() && filled == 0) refuse("cut short");
      break;
    }
    return filled;
  }

  [[noreturn]] void refuse(std::string_view fault) const {
    throw Error{fmt::format("{}: the {} data is {}. Fetch the file again.", printable(name()),
                            codec_ == Codec::gzip ? "gzip" : "zstd", fault)};
  }

  std::unique_ptr<ByteStream> stored_;
  std::optional<Codec> codec_;
  std::unique_ptr<Decompressor> decompressor_;
  /// Stored bytes that were read and not yet used.
  std::string held_;
  /// A file is any number of members, one after another, and may end only between two.
  bool in_member_ = false;
  bool ended_ = false;
};

}  // namespace

bool is_compressed(FileReader& file) {
  std::string start(zstd_magic.size(), '\0');
  start.resize(file.read_at(0, start));
  return codec_of(start) != Codec::none;
}

std::unique_ptr<ByteStream> unpack_if_compressed(std::unique_ptr<ByteStream> stored) {
  return std::make_unique<UnpackingStream>(std::move(stored));
}

std::string_view without_compression_suffix(std::string_view name) {
  return name.ends_with(".gz") || name.ends_with(".zst") ? name.substr(0, name.rfind('.')) : name;
}

}  // namespace weir::detail
