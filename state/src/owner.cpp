#include "owner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "weir/error.hpp"

namespace weir::detail {

bool same_owner(const std::vector<std::string>& a, const std::vector<std::string>& b) {
  const auto same_part = [](const std::string& one, const std::string& other) {
    return one == other || one.starts_with(other + " of ") || other.starts_with(one + " of ");
  };
  const auto [rest_of_a, rest_of_b] = std::ranges::mismatch(a, b, same_part);
  return rest_of_a == a.end() || rest_of_b == b.end();
}

std::string owner_text(const std::vector<std::string>& owner) {
  return '"' + printable(fmt::format("{}", fmt::join(owner, ", "))) + '"';
}

}  // namespace weir::detail
