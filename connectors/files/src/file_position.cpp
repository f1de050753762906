#include "file_position.hpp"

#include "formats/src/row_file.hpp"
#include "io/src/growing_file.hpp"
#include "io/src/text_encoding.hpp"
#include "io/src/unpacking.hpp"
#include "weir/detail/codec.hpp"
#include "weir/detail/key.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

/// Gives up to `count` bytes to `take`, and returns how many.
template <class Take>
std::uint64_t read_text(ByteStream& text, std::uint64_t count, Take take) {
  std::string piece(std::min<std::uint64_t>(count, 16 << 10), '\0');
  std::uint64_t done = 0;
  try {
    while (done < count) {
      const auto got = text.read({piece.data(), std::min<std::uint64_t>(count - done, piece.size())});
      if (got == 0) break;
      take(std::string_view{piece.data(), got});
      done += got;
    }
  } catch (const TransientError&) {
    throw;
  } catch (const Error&) {
    // Packed data that is damaged.
  }
  return done;
}

std::unique_ptr<ByteStream> content_of(std::unique_ptr<FileReader> file, const std::string& path,
                                       const std::string& encoding) {
  const bool is_text = encoding.empty() || !row_file_format_of(*file);
  return text_of(std::make_unique<GrowingFile>(std::move(file), path), is_text ? encoding : "");
}

}  // namespace

FilePosition FilePosition::from_bytes(std::string_view bytes) {
  using Format1 = std::array<std::uint64_t, 3>;
  if (bytes.empty()) return {};
  if (bytes.size() != sizeof(Format1)) return detail::from_bytes<FilePosition>(bytes);
  const auto [offset, line, head] = detail::from_bytes<Format1>(bytes);
  return {.read = {.length = offset, .head = head},
          .line = line,
          .lead_length = std::min<std::uint64_t>(offset, fingerprinted_bytes),
          .lead = head};
}

std::unique_ptr<ByteStream> text_of(std::unique_ptr<ByteStream> stored, const std::string& encoding) {
  return convert_to_utf8(unpack_if_compressed(std::move(stored)), encoding);
}

void keep_last_bytes(std::string& last, std::string_view bytes) {
  last.append(bytes.substr(bytes.size() - std::min(bytes.size(), fingerprinted_bytes)));
  last.erase(0, last.size() - std::min(last.size(), fingerprinted_bytes));
}

Fingerprinter::Start Fingerprinter::start_of(const std::string& path, std::size_t length) const {
  auto file = files_.open(path);
  if (!file) return {};
  Start start{.compressed = is_compressed(*file)};
  const auto text = content_of(std::move(file), path, encoding_);
  read_text(*text, length, [&](std::string_view piece) { start.text += piece; });
  return start;
}

FilePosition Fingerprinter::position_of_line(const std::string& path, std::uint64_t line) const {
  auto file = files_.open(path);
  if (!file) throw Error{printable(path) + " is gone."};
  FilePosition position{.stamp = FileStamp::of(file->status()), .compressed = is_compressed(*file)};
  std::uint64_t offset = 0;
  read_text(*content_of(std::move(file), path, encoding_), UINT64_MAX, [&](std::string_view piece) {
    for (std::size_t i = 0; i < piece.size() && position.line < line; ++i, ++offset)
      position.line += piece[i] == '\n' ? 1 : 0;
  });
  if (position.line < line)
    throw Error{printable(path) + " has only " + std::to_string(position.line - 1) + " whole lines."};
  position.read = take(path, offset);
  position.lead_length = std::min<std::uint64_t>(offset, fingerprinted_bytes);
  position.lead = position.read.head;
  return position;
}

Fingerprint Fingerprinter::take(const std::string& path, std::uint64_t length) const {
  auto file = files_.open(path);
  if (!file) return {};
  const std::uint64_t stored_size = file->size();
  const auto text = content_of(std::move(file), path, encoding_);
  std::string last;
  const auto keep = [&](std::string_view piece) { keep_last_bytes(last, piece); };
  Fingerprint found;
  found.length = read_text(*text, std::min<std::uint64_t>(length, fingerprinted_bytes), keep);
  found.head = hash_bytes(last);
  if (const auto end = std::min(length, stored_size); text->seeks() && end > found.length + fingerprinted_bytes) {
    text->skip(end - fingerprinted_bytes - found.length);
    found.length = end - fingerprinted_bytes;
  }
  found.length += read_text(*text, length - found.length, keep);
  found.tail = hash_bytes(last);
  return found;
}

}  // namespace weir::detail
