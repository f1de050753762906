#include "growing_file.hpp"

#include <array>

namespace weir::detail {
namespace {

constexpr std::size_t bytes_checked = 1024;

}  // namespace

bool GrowingFile::intact() {
  std::array<char, bytes_checked> now{};
  const auto count = file_->read_at(last_end_ - last_bytes_.size(), {now.data(), last_bytes_.size()});
  if (std::string_view{now.data(), count} != last_bytes_) rewritten_ = true;
  return !rewritten_;
}

std::size_t GrowingFile::read(std::span<char> target) {
  if (rewritten_ || offset_ >= limit_) return 0;
  const auto count = file_->read_at(offset_, target.first(std::min<std::uint64_t>(target.size(), limit_ - offset_)));
  if (count == 0 || !intact()) return 0;
  if (last_end_ != offset_) last_bytes_.clear();
  const std::size_t kept = std::min(count, bytes_checked);
  last_bytes_.append(target.data() + count - kept, kept);
  last_bytes_.erase(0, last_bytes_.size() - std::min(last_bytes_.size(), bytes_checked));
  offset_ += count;
  last_end_ = offset_;
  return count;
}

bool GrowingFile::skip(std::uint64_t count) {
  offset_ += count;
  return offset_ <= file_->size();
}

}  // namespace weir::detail
