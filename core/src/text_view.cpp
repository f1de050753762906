#include "text_view.hpp"

#include <algorithm>
#include <limits>

#include "weir/error.hpp"

namespace weir::detail {

void TextBlocks::open_block(std::size_t least_bytes) {
  constexpr std::size_t smallest_block = 1024;
  constexpr std::size_t largest_block = std::size_t{1} << 20;
  if (least_bytes > std::numeric_limits<std::int32_t>::max())
    throw Error{"a string has 2 GiB or more, which is the limit."};
  const std::size_t expected = std::max(copied_, copied_before_ + copied_before_ / 8);
  const std::size_t capacity = std::max(least_bytes, std::clamp(expected, smallest_block, largest_block));
  const std::shared_ptr<char[]> memory{new char[capacity]};
  blocks_.push_back({memory, {memory.get(), memory.get()}});
  open_block_ = blocks_.size() - 1;
  free_ = {memory.get(), capacity};
}

std::optional<std::size_t> TextBlocks::hold(const TextBlock& block) {
  // Without a limit, a batch that takes one row from each of a thousand others would keep them all in memory.
  constexpr std::size_t most_blocks = 16;
  for (std::size_t index = std::min(blocks_.size(), most_blocks); index-- > 0;) {
    std::string_view& held = blocks_[index].bytes;
    if (held.data() != block.bytes.data()) continue;
    // Its column may have filled more of it since.
    if (block.bytes.size() > held.size()) held = block.bytes;
    return index;
  }
  if (blocks_.size() >= most_blocks) return std::nullopt;
  blocks_.push_back(block);
  return blocks_.size() - 1;
}

TextView TextBlocks::refer_long(std::string_view text, const TextBlock& block) {
  const auto index = hold(block);
  return index ? TextView::in_block(text, *index, static_cast<std::size_t>(text.data() - block.bytes.data()))
               : copy_long(text);
}

void TextBlocks::adopt(std::span<TextView> views, const TextBlocks& theirs) {
  if (theirs.blocks_.empty()) return;
  // Neighbours mostly lie in one block.
  std::int32_t their_block = -1;
  std::optional<std::size_t> own_block;
  for (TextView& view : views) {
    if (view.is_inline()) continue;
    if (view.block != their_block) own_block = hold(theirs.blocks_[their_block = view.block]);
    if (own_block) view.block = static_cast<std::int32_t>(*own_block);
    else view = copy_long(theirs.text_of(view));
  }
}

void TextBlocks::clear() {
  blocks_.clear();
  free_ = {};
  copied_before_ = std::exchange(copied_, 0);
}

}  // namespace weir::detail
