#pragma once

#include <array>

#include "weir/detail/keyed_part.hpp"

namespace weir::detail {

/// Reads a table's misses from the store many at a time, in the store's order, and holds the answers until they are
/// asked for. They hold only while the store has nothing newer for those keys, so it goes when changes go there.
class ReadAhead {
public:
  /// Takes an address's tag, and a way to append it to a string. Returns whether more are wanted.
  using AddAddress = FunctionRef<bool(Tag tag, FunctionRef<void(std::string&)> write)>;

  /// The value at the `wanted` address, valid until the next call. If it is not known, it is read with those that
  /// `others` adds.
  std::optional<std::string_view> get(StateBacking& backing, std::string_view wanted, Tag tag,
                                      FunctionRef<void(AddAddress)> others);

  /// Room for the caller to write an address in.
  std::string address;

private:
  struct Text {
    std::size_t start = 0;
    std::size_t size = 0;
    std::string_view in(std::string_view bytes) const { return bytes.substr(start, size); }
  };
  struct Answer {
    Tag tag;
    Text address;
    std::optional<Text> value{};
  };
  /// What was read in one go.
  struct Answers {
    std::string addresses;
    std::string values;
    /// In order of their addresses, which is that of their tags first.
    std::vector<Answer> list;

    const Answer* find(std::string_view wanted, Tag tag) const;
    void read(StateBacking& backing, std::string_view needed);
  };

  /// Several, because an operator takes turns between its channels' batches and its timers.
  std::array<Answers, 4> recent_;
  std::size_t newest_ = 0;
  /// By the size of the last values read.
  std::size_t keys_that_fit_ = SIZE_MAX;
};

}  // namespace weir::detail
