#include "window_shape.hpp"

#include <fmt/format.h>

namespace weir::detail::query {

Millis WindowShape::first_end(Millis local) const {
  return local - floor_mod(local - offset - (kind == Kind::hop ? size : 0), step) + step;
}

Millis WindowShape::last_end(Millis local) const {
  return local - floor_mod(local - offset, kind == Kind::cumulate ? size : step) + size;
}

WindowShape::Slice WindowShape::slice_of(Millis local) const {
  const Millis step_start = local - floor_mod(local - offset, step);
  const Millis first = first_end(local);
  return {std::max(first - step, step_start), std::min(first, step_start + step)};
}

std::string WindowShape::text() const {
  constexpr std::array names{"TUMBLE", "HOP", "CUMULATE", "SESSION"};
  std::string text = fmt::format("{} {}", names[static_cast<std::size_t>(kind)], format_duration(Duration{size}));
  if (kind == Kind::hop || kind == Kind::cumulate) text += " every " + format_duration(Duration{step});
  if (offset != 0) text += " offset " + format_duration(Duration{offset});
  return zone.name() == "UTC" ? text : text + " in " + zone.name();
}

}  // namespace weir::detail::query
