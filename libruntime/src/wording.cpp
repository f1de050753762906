#include "wording.hpp"

#include <fmt/format.h>

namespace weir::detail {

using namespace std::chrono_literals;

std::string grouped(std::uint64_t number) {
  auto text = std::to_string(number);
  for (auto at = std::ssize(text) - 3; at > 0; at -= 3) text.insert(static_cast<std::size_t>(at), ",");
  return text;
}

std::string roughly(Duration span) {
  const auto seconds = span.count() / 1000;
  if (span < 1s) return fmt::format("{}ms", span.count());
  if (span < 1min) return fmt::format("{:.1f}s", static_cast<double>(span.count()) / 1000);
  if (span < 1h) return fmt::format("{}m {}s", seconds / 60, seconds % 60);
  if (span < 24h) return fmt::format("{}h {}m", seconds / 3600, seconds / 60 % 60);
  return fmt::format("{}d {}h", seconds / 86'400, seconds / 3600 % 24);
}

}  // namespace weir::detail
