#include "json_line_shapes.hpp"

#include <algorithm>

#include "formats/src/text.hpp"

namespace weir::detail::query {
namespace {

using ValueKind = JsonLineShapes::ValueKind;

// Lines whose names are data would make it grow for ever.
constexpr std::size_t most_states = 512;
constexpr std::size_t most_moves_of_a_state = 16;
constexpr std::size_t longest_move = 1024;
/// An unread object below this depth is skipped as one value.
constexpr std::size_t deepest_followed = 4;

/// The line is one for the general reader.
struct Unusual : ValueError {};

/// For a value that starts with `first`. The type is null if it is not read.
ValueKind kind_of_value(char first, const DataType* type) {
  const bool number = first == '-' || is_digit(first);
  if (type == nullptr)
    return first == '"' ? ValueKind::skipped_text : number ? ValueKind::skipped_number : ValueKind::skipped;
  if (first == '"' && type->holds_characters()) return ValueKind::text;
  if (first == '"' && type->is_timestamp() && type->precision() == 3) return ValueKind::timestamp;
  if (number && type->id() == TypeId::bigint) return ValueKind::bigint;
  if (number && type->id() == TypeId::integer) return ValueKind::integer;
  if (number && type->id() == TypeId::float64) return ValueKind::real;
  return ValueKind::other;
}

}  // namespace

struct JsonLineShapes::Lesson {
  JsonScanner json;
  State* state;
  /// Where the text of the move in the making starts.
  const char* start_of_text;
  Move move;
  bool learnt = false;
};

JsonLineShapes::JsonLineShapes(const FormatFields& fields, std::span<const Member> members) : members_{members} {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].column) add_target(members[i], fields[i].field.type, std::nullopt);
  }
}

void JsonLineShapes::add_target(const Member& member, const DataType& type, std::optional<std::size_t> parent) {
  const std::size_t own = targets_.size();
  targets_.push_back({&member, type, parent});
  for (std::size_t i = 0; type.id() == TypeId::row && i < member.parts.size(); ++i)
    add_target(member.parts[i], type.fields()[i].type, own);
}

bool JsonLineShapes::learn(std::string_view line) {
  Lesson lesson{JsonScanner{line}, &start_, line.data()};
  try {
    learn_object(lesson, members_, {}, 0);
    if (lesson.json.at_end()) add_move(lesson, line.end(), nullptr);
    return lesson.learnt;
  } catch (const ValueError&) {
    return false;
  }
}

void JsonLineShapes::learn_object(Lesson& lesson, std::span<const Member> members, const std::string& path,
                                  std::size_t depth) {
  JsonScanner& json = lesson.json;
  std::string room;
  json.for_each('{', '}', [&] {
    const std::string_view name = json.name(room);
    if (name.size() > longest_move) throw Unusual{};
    const std::string own_path = path + std::to_string(name.size()) + ':' + std::string{name};
    const auto member = std::ranges::find(members, name, &Member::name);
    std::optional<std::uint32_t> target;
    if (member != members.end() && member->column)
      target = std::ranges::find(targets_, &*member, &Target::member) - targets_.begin();
    const std::uint64_t bit = target ? std::uint64_t{1} << *target : 0;
    if ((lesson.move.named & bit) != 0) throw Unusual{};
    lesson.move.named |= bit;

    if (json.peek() == 'n' && json.accept_exactly("null")) return;
    if (target && targets_[*target].type.id() == TypeId::row) {
      lesson.move.opened |= bit;
      learn_object(lesson, member->parts, own_path, depth + 1);
    } else if (!target && json.peek() == '{' && depth < deepest_followed) {
      learn_object(lesson, {}, own_path, depth + 1);
    } else {
      learn_value(lesson, target, own_path);
    }
  });
}

void JsonLineShapes::learn_value(Lesson& lesson, std::optional<std::uint32_t> target, const std::string& path) {
  const ValueKind kind = kind_of_value(lesson.json.peek(), target ? &targets_[*target].type : nullptr);
  const bool quoted = kind == ValueKind::text || kind == ValueKind::timestamp || kind == ValueKind::skipped_text;
  const std::string_view value = lesson.json.skip();
  const std::string next = (quoted ? '"' : ' ') + path;
  if (states_.size() >= most_states && !states_.contains(next)) throw Unusual{};
  lesson.move.value = kind;
  lesson.move.target = target.value_or(0);
  add_move(lesson, value.begin() + (quoted ? 1 : 0), &states_[next]);
  lesson.start_of_text = value.end() - (quoted ? 1 : 0);
}

void JsonLineShapes::add_move(Lesson& lesson, const char* end_of_text, State* next) {
  Move move = std::exchange(lesson.move, {});
  State& state = *std::exchange(lesson.state, next);
  move.text.assign(lesson.start_of_text, end_of_text);
  const auto is_same = [&](const Move& known) { return known.text == move.text && known.value == move.value; };
  if (std::ranges::any_of(state, is_same)) return;
  if (state.size() == most_moves_of_a_state || move.text.size() > longest_move) throw Unusual{};
  const std::size_t head = move.text.copy(reinterpret_cast<char*>(move.words.data()), sizeof move.words);
  std::memset(move.masks.data(), 0xff, head);
  move.next = next;
  state.push_back(std::move(move));
  lesson.learnt = true;
}

void JsonLineShapes::put_common_moves_first() {
  std::ranges::sort(start_, std::greater{}, &Move::uses);
  for (auto& [path, state] : states_) std::ranges::sort(state, std::greater{}, &Move::uses);
}

}  // namespace weir::detail::query
