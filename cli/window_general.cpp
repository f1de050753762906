#include "window_job.hpp"

namespace cli {

Results general_windows(const weir::Stream<Row>& rows, const WindowChoice& choice, FormatResult format) {
  const auto finish = [&](const auto& windowed) {
    return windowed.allow_lateness(choice.lateness).template process<weir::Json>(Statistics{}, format);
  };
  const auto keyed = rows.key_by(&Row::key);
  if (!choice.zone.empty()) {
    const auto days = keyed.window(
        weir::calendar_days(choice.size / std::chrono::days{1}, choice.zone, choice.slide / std::chrono::days{1}));
    return format.changelog ? finish(days.changelog()) : finish(days);
  }
  if (choice.kind == WindowChoice::Kind::session) return finish(keyed.window(weir::session(choice.size)).changelog());
  return finish(keyed.window(weir::sliding(choice.size, choice.slide)).changelog());
}

}  // namespace cli
