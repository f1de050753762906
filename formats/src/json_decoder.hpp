#pragma once

#include <memory>

#include "weir/text_format.hpp"

namespace weir::detail {

/// How many bytes past the end of its text a decoder may read.
inline constexpr std::size_t text_padding = 64;
inline constexpr std::size_t deepest_json = 128;

/// Reads JSON texts into records of one type. For one thread at a time.
class JsonDecoder {
public:
  JsonDecoder(const TypeInfo& type, const TextFormat& format);
  ~JsonDecoder();

  /// Fills a default-constructed record. Throws ValueError with a whole clause, such as `"amount" is missing`.
  void decode(std::string_view padded_text, void* record);

  /// The columns named in the format that no text has had so far.
  std::vector<std::string> never_seen() const;
  /// The dotted paths in the last text.
  std::vector<std::string> last_names() const;

private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace weir::detail
