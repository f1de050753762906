#include "secrets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

struct Secret {
  std::string value;
  std::string mask;
  bool operator==(const Secret&) const = default;
};

struct Secrets {
  std::mutex mutex;
  /// The longest first, as one may hold another.
  std::vector<Secret> all;
};

/// Never destroyed, since a job may log after main has returned.
Secrets& secrets() {
  static auto* const instance = new Secrets;
  return *instance;
}

void remember(const std::string& value, std::string_view mask) {
  constexpr std::size_t shortest_masked_anywhere = 6;
  const std::string_view around = value.size() < shortest_masked_anywhere ? "\"" : "";
  auto& [mutex, all] = secrets();
  const std::lock_guard lock{mutex};
  for (const std::string& spelling : {value, printable(value)}) {
    Secret secret{fmt::format("{0}{1}{0}", around, spelling), fmt::format("{0}{1}{0}", around, mask)};
    if (std::ranges::count(all, secret) == 0) all.push_back(std::move(secret));
  }
  std::ranges::stable_sort(all, std::greater{}, [](const Secret& secret) { return secret.value.size(); });
}

}  // namespace

std::string with_environment(std::string_view text) {
  constexpr std::string_view opening = "${env:";
  std::string result;
  for (auto at = text.find(opening); at != std::string_view::npos; at = text.find(opening)) {
    const std::size_t end = text.find('}', at);
    if (end == std::string_view::npos) throw UsageError{"${env: lacks its closing brace. Write ${env:NAME}."};
    const std::string name{text.substr(at + opening.size(), end - at - opening.size())};
    const char* const value = std::getenv(name.c_str());
    if (value == nullptr) throw UsageError{"the environment variable " + quote(name) + " is not set."};
    // As a folder's name it would turn checkpoints off.
    if (*value == '\0') throw UsageError{"the environment variable " + quote(name) + " is empty."};
    remember(value, text.substr(at, end + 1 - at));
    result.append(text.substr(0, at)).append(value);
    text.remove_prefix(end + 1);
  }
  return result.append(text);
}

std::string masked(std::string_view text) {
  auto& [mutex, all] = secrets();
  const std::lock_guard lock{mutex};
  if (all.empty()) return std::string{text};
  std::string result;
  while (!text.empty()) {
    const auto found = std::ranges::find_if(all, [&](const Secret& secret) { return text.starts_with(secret.value); });
    if (found == all.end()) result += text.front();
    else result += found->mask;
    text.remove_prefix(found == all.end() ? 1 : found->value.size());
  }
  return result;
}

}  // namespace weir::detail
