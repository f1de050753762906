#include "regex.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/format.h>
#include <pcre2.h>

#include <array>

#include "formats/src/value_error.hpp"
#include "unicode.hpp"
#include "weir/error.hpp"

namespace weir::detail::query {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

std::string pcre_message(int code) {
  std::array<PCRE2_UCHAR, 200> text{};
  pcre2_get_error_message(code, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

/// Java's names for classes of ASCII characters, as properties that PCRE2 knows or as ranges.
std::string with_posix_classes(std::string_view pattern) {
  std::string spelled;
  bool in_class = false;
  while (!pattern.empty()) {
    std::size_t length = pattern[0] == '\\' ? 2 : 1;
    std::string piece{pattern.substr(0, length)};
    for (const std::string_view name : {"Alpha", "Digit", "Alnum", "Upper", "Lower", "Punct", "Space", "Blank", "Cntrl",
                                        "XDigit", "Print", "Graph", "ASCII"}) {
      if ((piece != "\\p" && piece != "\\P") || !pattern.substr(2).starts_with(fmt::format("{{{}}}", name))) continue;
      piece =
          fmt::format(fmt::runtime(in_class ? "[:{}{}:]" : "[[:{}{}:]]"), piece == "\\P" ? "^" : "", lower_case(name));
      length = name.size() + 4;
    }
    if (piece == "[" || piece == "]") in_class = piece == "[";
    spelled += piece;
    pattern.remove_prefix(std::min(length, pattern.size()));
  }
  return spelled;
}

}  // namespace

struct Regex::Compiled {
  Owned<pcre2_code> code;
};

struct Regex::Match {
  explicit Match(const Compiled& compiled)
      : data{pcre2_match_data_create_from_pattern(compiled.code.get(), nullptr), pcre2_match_data_free} {
    pcre2_set_match_limit(context.get(), most_steps);
    pcre2_jit_stack_assign(context.get(), nullptr, stack.get());
  }

  Owned<pcre2_match_data> data;
  Owned<pcre2_match_context> context{pcre2_match_context_create(nullptr), pcre2_match_context_free};
  Owned<pcre2_jit_stack> stack{pcre2_jit_stack_create(32 << 10, 8 << 20, nullptr), pcre2_jit_stack_free};
};

Regex::Regex(std::string_view pattern) {
  if (pattern.size() > longest_pattern)
    throw ValueError{fmt::format("a pattern is longer than {} KiB, which is the limit", longest_pattern >> 10)};
  const std::string spelled = with_posix_classes(pattern);
  int error = 0;
  std::size_t offset = 0;
  // ALT_BSUX gives \uXXXX its meaning in Java.
  Owned<pcre2_code> code{pcre2_compile(reinterpret_cast<PCRE2_SPTR>(spelled.c_str()), spelled.size(),
                                       PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_ALT_BSUX, &error, &offset, nullptr),
                         pcre2_code_free};
  if (!code) throw ValueError{fmt::format("{} is not a regular expression: {}", quote(pattern), pcre_message(error))};
  pcre2_jit_compile(code.get(), PCRE2_JIT_COMPLETE);
  compiled_ = std::make_shared<const Compiled>(Compiled{std::move(code)});
}

Regex::Regex(const Regex& other) : compiled_{other.compiled_} {}
Regex::~Regex() = default;

bool Regex::search(std::string_view text, std::size_t from) {
  if (!match_) match_ = std::make_unique<Match>(*compiled_);
  text_ = text.data() != nullptr ? text : "";
  const int result = pcre2_match(compiled_->code.get(), reinterpret_cast<PCRE2_SPTR>(text_.data()), text_.size(), from,
                                 0, match_->data.get(), match_->context.get());
  if (result < PCRE2_ERROR_NOMATCH)
    throw ValueError{
        fmt::format("a regular expression backtracks too much on {}: {}", quote(text), pcre_message(result))};
  return result >= 0;
}

bool Regex::search_on() {
  const std::string_view last = *group(0);
  const auto end = static_cast<std::size_t>(last.end() - text_.begin());
  if (!last.empty()) return search(text_, end);
  return end < text_.size() && search(text_, end + character_offset(text_.substr(end), 1));
}

std::size_t Regex::groups() const {
  std::uint32_t count = 0;
  pcre2_pattern_info(compiled_->code.get(), PCRE2_INFO_CAPTURECOUNT, &count);
  return count;
}

std::optional<std::string_view> Regex::group(std::size_t number) const {
  if (number >= pcre2_get_ovector_count(match_->data.get())) return std::nullopt;
  const std::size_t* const bounds = pcre2_get_ovector_pointer(match_->data.get()) + 2 * number;
  if (bounds[0] == PCRE2_UNSET) return std::nullopt;
  return text_.substr(bounds[0], bounds[1] - bounds[0]);
}

}  // namespace weir::detail::query
