#pragma once

#include <map>

#include "json_rows.hpp"

namespace weir::detail::query {

/// What the lines of a JSON file have looked like, as a state machine.
///
/// A line is values with constant text between them, such as `,"price":` or `","note":null,"item":{"id":`. A state is
/// "just after the value of this member", and each of its moves is one such text and the sort of value that follows.
/// A member's path says which objects are open, so any way from the start to the end of a line spells valid JSON.
class JsonLineShapes {
public:
  using Member = JsonRowReader::Member;

  /// A member that has a column, or is a field of a ROW that has. A set of them is a bit for each.
  struct Target {
    const Member* member;
    DataType type;
    /// Its ROW, which comes before it.
    std::optional<std::size_t> parent;
  };
  static constexpr std::size_t most_targets = 64;

  /// A string's quotes belong to the constant texts around it, unless it is `other` or `skipped`.
  enum class ValueKind : std::uint8_t {
    text,
    timestamp,
    bigint,
    integer,
    real,
    other,
    skipped_text,
    skipped_number,
    skipped,
    end_of_line
  };

  struct Move;
  using State = std::vector<Move>;
  struct Move {
    /// The first 16 bytes of the text, and which of those there are.
    std::array<std::uint64_t, 2> words{};
    std::array<std::uint64_t, 2> masks{};
    std::string text;
    ValueKind value = ValueKind::end_of_line;
    std::uint32_t target = 0;
    /// The targets that the text names, and the ROWs among those that it opens.
    std::uint64_t named = 0;
    std::uint64_t opened = 0;
    State* next = nullptr;
    std::uint64_t uses = 0;
  };

  JsonLineShapes(const FormatFields& fields, std::span<const Member> members);

  std::span<const Target> targets() const { return targets_; }
  State& start() { return start_; }

  /// Takes a line with its line feed. False if there was nothing to learn from it, or no room.
  bool learn(std::string_view line);
  void put_common_moves_first();

private:
  struct Lesson;

  void add_target(const Member& member, const DataType& type, std::optional<std::size_t> parent);
  void learn_object(Lesson& lesson, std::span<const Member> members, const std::string& path, std::size_t depth);
  void learn_value(Lesson& lesson, std::optional<std::uint32_t> target, const std::string& path);
  void add_move(Lesson& lesson, const char* end_of_text, State* next);

  std::span<const Member> members_;
  std::vector<Target> targets_;
  State start_;
  std::map<std::string, State> states_;
};

}  // namespace weir::detail::query
