#pragma once

#include "place.hpp"

namespace weir::detail::query {

inline constexpr std::size_t longest_script = 4 << 20;

struct Token {
  enum class Kind : std::uint8_t { word, quoted_name, number, text, bytes, symbol, end };

  Kind kind = Kind::end;
  /// A word in capitals, a symbol, a number's digits, or what stands between quotes.
  std::string value;
  std::size_t from = 0;
  std::size_t to = 0;
};

/// The last token is the end. Comments are left out, but a hint's tokens stand between the symbols `/*+` and `*/`.
std::vector<Token> tokenize(const std::shared_ptr<const ScriptText>& script);

}  // namespace weir::detail::query
