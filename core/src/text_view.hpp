#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "column_buffer.hpp"
#include "weir/detail/text_words.hpp"

namespace weir::detail {

/// One string of a column, in Arrow's view layout. A short one lies in the view itself, padded with zeros. A longer one
/// has its first four bytes there, and lies in a block. So strings are moved and filtered as 16-byte values, most
/// comparisons never leave the view, and a block can be the very text that was read.
struct TextView {
  static constexpr std::size_t longest_inline = 12;

  std::int32_t size = 0;
  char prefix[4] = {};
  std::int32_t block = 0;
  std::int32_t offset = 0;

  bool is_inline() const { return static_cast<std::size_t>(size) <= longest_inline; }
  const char* inline_data() const { return reinterpret_cast<const char*>(this) + sizeof size; }

  static TextView of_short(std::string_view text) {
    if (text.empty()) return {};
    const std::size_t size = text.size();
    const std::uint64_t head = size >= 8 ? word_at(text.data()) : word_of(text);
    const std::uint64_t tail =
        size > 8 ? word_at<std::uint32_t>(text.data() + size - 4) >> 8 * (longest_inline - size) : 0;
    return std::bit_cast<TextView>(std::array{size | head << 32, head >> 32 | tail << 32});
  }

  static TextView in_block(std::string_view text, std::size_t block, std::size_t offset) {
    TextView view{.size = static_cast<std::int32_t>(text.size()),
                  .block = static_cast<std::int32_t>(block),
                  .offset = static_cast<std::int32_t>(offset)};
    std::memcpy(view.prefix, text.data(), sizeof view.prefix);
    return view;
  }
};
static_assert(sizeof(TextView) == 16);

/// Memory that holds long strings. Its bytes never change, and there are fewer than 2^31 of them.
struct TextBlock {
  MemoryOwner owner;
  std::string_view bytes;
};

/// The blocks that one column's views point into.
class TextBlocks {
public:
  TextBlocks() = default;
  explicit TextBlocks(std::vector<TextBlock> blocks) : blocks_{std::move(blocks)} {}
  TextBlocks(TextBlocks&&) = default;
  TextBlocks& operator=(TextBlocks&&) = default;

  TextBlocks share() const { return TextBlocks{blocks_}; }
  const std::vector<TextBlock>& all() const { return blocks_; }

  /// A short string's result points into `view`.
  std::string_view text_of(const TextView& view) const {
    const char* const start = view.is_inline() ? view.inline_data() : blocks_[view.block].bytes.data() + view.offset;
    return {start, static_cast<std::size_t>(view.size)};
  }

  /// A view of a copy of `text`. Throws Error if it has 2 GiB or more.
  TextView copy(std::string_view text) {
    return text.size() <= TextView::longest_inline ? TextView::of_short(text) : copy_long(text);
  }

  /// A view of `text`, which lies in `block`. The block is kept alive, unless so many are that the text is copied.
  TextView refer(std::string_view text, const TextBlock& block) {
    return text.size() <= TextView::longest_inline ? TextView::of_short(text) : refer_long(text, block);
  }

  /// Takes over views that point into `theirs`.
  void adopt(std::span<TextView> views, const TextBlocks& theirs);

  void clear();

private:
  TextView copy_long(std::string_view text) {
    if (text.size() > free_.size()) [[unlikely]]
      open_block(text.size());
    std::string_view& filled = blocks_[open_block_].bytes;
    const std::size_t offset = filled.size();
    std::memcpy(free_.data(), text.data(), text.size());
    free_ = free_.subspan(text.size());
    filled = {filled.data(), offset + text.size()};
    copied_ += text.size();
    return TextView::in_block(text, open_block_, offset);
  }
  void open_block(std::size_t least_bytes);
  /// Where it keeps the block alive, or nothing if it has too many.
  std::optional<std::size_t> hold(const TextBlock& block);
  TextView refer_long(std::string_view text, const TextBlock& block);

  std::vector<TextBlock> blocks_;
  /// The block that copies go into, and what is free at its end. Writing there disturbs no reader of the rest.
  std::size_t open_block_ = 0;
  std::span<char> free_;
  /// The bytes copied in since the last `clear`, and in the round before, by which new blocks are sized.
  std::size_t copied_ = 0;
  std::size_t copied_before_ = 0;
};

}  // namespace weir::detail
