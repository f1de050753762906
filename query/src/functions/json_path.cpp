#include "json_path.hpp"

#include <charconv>

#include "formats/src/text.hpp"
#include "formats/src/value_error.hpp"
#include "weir/error.hpp"

namespace weir::detail::query {

JsonPath::JsonPath(std::string_view text) {
  const ValueError refusal{quote(text) + " is not a JSON path that Weir supports, such as '$.items[0].name'"};
  text = trim(text);
  lax_ = same_name(text.substr(0, 4), "lax");
  if (lax_ || same_name(text.substr(0, 7), "strict")) text = trim(text.substr(lax_ ? 3 : 6));
  if (!text.starts_with('$')) throw refusal;
  for (text.remove_prefix(1); !text.empty();) {
    const bool deep = text.starts_with("..");
    const std::size_t dots = deep ? 2 : text[0] == '.' ? 1 : 0;
    text.remove_prefix(dots);
    const bool bracketed = text.starts_with('[');
    const std::size_t end = bracketed ? text.find(']') : std::min(text.find_first_of(".["), text.size());
    if (end == npos || end == 0 || (!bracketed && dots == 0) || text.starts_with("[?")) throw refusal;
    Step step{.member = std::string{text.substr(0, end)}};
    if (bracketed) step = in_brackets(trim(text.substr(1, end - 1)));
    else if (step.member == "*") step = {.all = true};
    step.deep = deep;
    definite_ = definite_ && !deep && !step.all;
    if (definite_) ++definite_steps_;
    steps_.push_back(std::move(step));
    text.remove_prefix(end + (bracketed ? 1 : 0));
  }
}

JsonPath::Step JsonPath::in_brackets(std::string_view inside) {
  if (inside == "*") return {.all = true};
  if (inside.size() >= 2 && (inside[0] == '\'' || inside[0] == '"'))
    return {.member = std::string{inside.substr(1, inside.size() - 2)}};
  const auto number = [](std::string_view digits) {
    std::int32_t value = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
    if (end != digits.end() || error != std::errc{})
      throw ValueError{quote(digits) + " in a JSON path is not an index"};
    return value;
  };
  const std::size_t colon = inside.find(':');
  if (colon == npos)
    return {.from = number(inside), .to = number(inside) == -1 ? INT64_MAX : number(inside) + std::int64_t{1}};
  definite_ = false;
  return {.from = colon == 0 ? 0 : number(inside.substr(0, colon)),
          .to = colon + 1 == inside.size() ? INT64_MAX : number(inside.substr(colon + 1))};
}

void JsonPath::follow(const Step& step, simdjson::dom::element value, std::vector<simdjson::dom::element>& found) {
  const auto take = [&](simdjson::dom::element part, bool wanted) {
    if (wanted) found.push_back(part);
    if (step.deep) follow(step, part, found);
  };
  if (value.is_object()) {
    for (const auto member : simdjson::dom::object{value}) take(member.value, step.all || step.member == member.key);
  } else if (value.is_array()) {
    const simdjson::dom::array items{value};
    const auto place = [size = std::ssize(items)](std::int64_t bound) { return bound < 0 ? bound + size : bound; };
    std::int64_t index = 0;
    for (const simdjson::dom::element item : items) {
      take(item, !step.member && index >= place(step.from) && index < place(step.to));
      ++index;
    }
  }
}

std::optional<std::vector<simdjson::dom::element>> JsonPath::find(simdjson::dom::element root) const {
  std::vector<simdjson::dom::element> values{root};
  for (const Step& step : steps_) {
    std::vector<simdjson::dom::element> found;
    for (const simdjson::dom::element value : values) follow(step, value, found);
    if (found.empty() && &step < steps_.data() + definite_steps_) return std::nullopt;
    values = std::move(found);
  }
  return values;
}

}  // namespace weir::detail::query
