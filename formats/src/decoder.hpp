#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/src/value_error.hpp"
#include "weir/detail/batch.hpp"

namespace weir::detail {

/// How many bytes past the end of a chunk or a line a decoder may read. They may hold anything.
inline constexpr std::size_t text_padding = 64;

/// Where in a chunk each record was, for positions and for messages.
struct ChunkIndex {
  /// Counted from the chunk's start.
  struct Place {
    std::uint32_t bytes = 0;
    std::uint32_t lines = 0;
  };
  struct Entry {
    std::uint32_t first_line;
    Place end;
  };
  struct BadEntry {
    /// How many good records come before it.
    std::size_t after;
    Entry entry;
    std::string cause;
    std::string text;
    bool spoils_the_rest = false;
  };

  /// Values of good records that could not be read, for a format that makes those NULL.
  struct NulledValues {
    std::size_t count = 0;
    std::uint32_t first_line = 0;
    std::string first_cause;
  };

  /// One for each record of the batch. The records of one line have the same.
  std::vector<Entry> good;
  std::vector<BadEntry> bad;
  NulledValues nulled;
  Place end;
};

/// Turns one format's bytes into records of one type, straight into their batch and with no times.
///
/// A connector hands it bytes in the unit that it carries: a chunk of a file, a line of a connection, or a message.
/// Bytes that are no such record add nothing to the batch, and the decoder goes on. For one thread at a time.
class Decoder {
public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  /// How many of the first bytes are whole records, and so make a chunk. `bytes` starts where a record does.
  virtual std::size_t chunk_length(std::string_view bytes) const = 0;
  /// Replaces what `batch` and `index` hold. A chunk is whole records, or all that is left of the input, and is padded.
  virtual void decode_chunk(std::string_view chunk, Batch& batch, ChunkIndex& index) = 0;

  /// Appends the records of a padded line without its line break, or nothing if the format passes over such a line.
  [[nodiscard]] virtual std::optional<ValueError> decode_line(std::string_view line, Batch& batch) = 0;
  /// Appends all of a message's records, or none and says why. A message needs no padding.
  [[nodiscard]] virtual std::optional<ValueError> decode_message(std::string_view message, Batch& batch) = 0;

  /// Whether a record that can be decoded is sure to be whole, even if no line break follows it.
  virtual bool records_close_themselves() const { return false; }

  /// Says whether any record of the input has a field of exactly this name. If one has, a field that differs from it in
  /// letter case is another field. Without this, a decoder goes by the records that it has seen.
  using HasExactName = std::function<bool(const std::string& name)>;
  virtual void ask_about_names(const HasExactName& /*has_exact_name*/) {}

  /// The fields that TextFormat::columns names and that no record has had so far. In a format without a header, a
  /// mistyped name of an optional field shows in no other way.
  virtual std::vector<std::string> never_seen() const { return {}; }
  /// The fields of a recent record, to suggest in place of those.
  virtual std::vector<std::string> last_names() const { return {}; }
};

}  // namespace weir::detail
