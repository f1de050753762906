#include "text_encoding.hpp"

#include <iconv.h>

#include <cerrno>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t encoded_bytes_per_read = 16 << 10;
/// No character takes more bytes in UTF-8 than this for each of its own.
constexpr std::size_t largest_growth = 4;

struct CloseConverter {
  void operator()(iconv_t converter) const { ::iconv_close(converter); }
};
using Converter = std::unique_ptr<void, CloseConverter>;

Converter open_converter(const std::string& encoding) {
  iconv_t converter = ::iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) != -1) return Converter{converter};
  throw UsageError{quote(encoding) +
                   " is not an encoding. Use one that `iconv --list` names, such as windows-1252 or GBK."};
}

class ConvertingStream final : public ByteStream {
public:
  ConvertingStream(std::unique_ptr<ByteStream> stored, Converter converter)
      : stored_{std::move(stored)}, converter_{std::move(converter)} {}

  std::size_t read(std::span<char> target) override {
    while (converted_.size() < target.size() && convert_more()) {
    }
    const std::size_t count = converted_.copy(target.data(), target.size());
    converted_.erase(0, count);
    ended_ = count == 0 && stored_->ended();
    return count;
  }

  bool ended() const override { return ended_; }
  bool wait(Duration longest) override { return stored_->wait(longest); }
  bool is_file() const override { return stored_->is_file(); }
  std::optional<std::uint64_t> bytes_left() override { return stored_->bytes_left(); }
  const std::string& name() const override { return stored_->name(); }

private:
  /// False if nothing more is at hand.
  bool convert_more() {
    const std::size_t held = unconverted_.size();
    unconverted_.resize(held + encoded_bytes_per_read);
    const std::size_t count = stored_->read({unconverted_.data() + held, encoded_bytes_per_read});
    unconverted_.resize(held + count);

    char* in = unconverted_.data();
    std::size_t in_left = unconverted_.size();
    std::size_t out_left = largest_growth * in_left;
    converted_.resize(converted_.size() + out_left);
    char* out = converted_.data() + converted_.size() - out_left;
    while (in_left > 0 && ::iconv(converter_.get(), &in, &in_left, &out, &out_left) == SIZE_MAX) {
      const bool rest_may_come = errno == EINVAL && !stored_->ended();
      if (rest_may_come || out_left == 0) break;
      *out++ = '\xff';
      --out_left;
      ++in;
      --in_left;
    }
    converted_.resize(converted_.size() - out_left);
    unconverted_.erase(0, unconverted_.size() - in_left);
    return count > 0;
  }

  std::unique_ptr<ByteStream> stored_;
  Converter converter_;
  std::string unconverted_;
  std::string converted_;
  bool ended_ = false;
};

}  // namespace

void check_encoding(const std::string& encoding) {
  if (!encoding.empty()) open_converter(encoding);
}

std::unique_ptr<ByteStream> convert_to_utf8(std::unique_ptr<ByteStream> stored, const std::string& encoding) {
  if (encoding.empty()) return stored;
  return std::make_unique<ConvertingStream>(std::move(stored), open_converter(encoding));
}

}  // namespace weir::detail
