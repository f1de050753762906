#include "weir/error.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <system_error>

#include "excerpt.hpp"
#include "secrets.hpp"

namespace weir {

std::string printable(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const bool c1_control =
        byte == 0xc2 && i + 1 < text.size() && (static_cast<unsigned char>(text[i + 1]) & 0xe0) == 0x80;
    if (c1_control) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[++i]));
    } else if (byte < 0x20 || byte == 0x7f) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += text[i];
    }
  }
  return result;
}

namespace detail {

std::string excerpt(std::string_view text, std::size_t most) {
  if (text.size() <= most) return std::string{text};
  while (most > 0 && (static_cast<unsigned char>(text[most]) & 0xc0) == 0x80) --most;
  return fmt::format("{}...", text.substr(0, most));
}

std::string quote(std::string_view text) {
  constexpr std::size_t most_shown = 80;
  constexpr std::size_t longest_file_name = 255;
  // Masked first, since half a secret would not be known again.
  const std::string shown = masked(text.substr(0, 1 << 16));
  const std::size_t slash = shown.rfind('/');
  const bool is_path = slash != std::string::npos && shown.size() - slash <= longest_file_name + 1;
  if (shown.size() <= most_shown || !is_path) return '"' + printable(excerpt(shown, most_shown)) + '"';
  return '"' + printable(excerpt(shown.substr(0, slash), most_shown / 2) + shown.substr(slash)) + '"';
}

void throw_errno(std::string_view path, std::string_view action) {
  const int code = errno;
  auto message = fmt::format("{}: cannot {}: {}", printable(path), action, std::generic_category().message(code));
  if (code == EMFILE) message += ". Raise the limit with ulimit -n, or lower --parallelism";
  for (const int passing : {ENOSPC, EDQUOT, EIO, EMFILE, ENFILE, ENOMEM, ESTALE, ETIMEDOUT}) {
    if (code == passing) throw TransientError{message};
  }
  throw Error{message};
}

}  // namespace detail
}  // namespace weir
