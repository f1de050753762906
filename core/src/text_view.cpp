#include "text_view.hpp"

#include <algorithm>
#include <limits>

#include "weir/error.hpp"

namespace weir::detail {

TextView TextBlocks::copy_long(std::string_view text) {
  if (text.size() > free_.size()) {
    constexpr std::size_t smallest_block = 1024;
    constexpr std::size_t largest_block = std::size_t{1} << 20;
    if (text.size() > std::numeric_limits<std::int32_t>::max())
      throw Error{"a string has 2 GiB or more, which is the limit."};
    const std::size_t expected = std::max(copied_, copied_before_ + copied_before_ / 8);
    const std::size_t capacity = std::max(text.size(), std::clamp(expected, smallest_block, largest_block));
    const std::shared_ptr<char[]> memory{new char[capacity]};
    blocks_.push_back({memory, {memory.get(), memory.get()}});
    open_block_ = blocks_.size() - 1;
    free_ = {memory.get(), capacity};
  }
  std::string_view& filled = blocks_[open_block_].bytes;
  const std::size_t offset = filled.size();
  text.copy(free_.data(), text.size());
  free_ = free_.subspan(text.size());
  filled = {filled.data(), offset + text.size()};
  copied_ += text.size();
  return TextView::in_block(text, open_block_, offset);
}

TextView TextBlocks::refer_long(std::string_view text, const TextBlock& block) {
  // Without a limit, a batch that takes one row from each of a thousand others would keep them all in memory.
  constexpr std::size_t most_blocks = 16;
  const auto offset = static_cast<std::size_t>(text.data() - block.bytes.data());
  for (std::size_t index = std::min(blocks_.size(), most_blocks); index-- > 0;) {
    std::string_view& held = blocks_[index].bytes;
    if (held.data() != block.bytes.data()) continue;
    // Its column may have filled more of it since.
    if (block.bytes.size() > held.size()) held = block.bytes;
    return TextView::in_block(text, index, offset);
  }
  if (blocks_.size() >= most_blocks) return copy_long(text);
  blocks_.push_back(block);
  return TextView::in_block(text, blocks_.size() - 1, offset);
}

void TextBlocks::clear() {
  blocks_.clear();
  free_ = {};
  copied_before_ = std::exchange(copied_, 0);
}

}  // namespace weir::detail
