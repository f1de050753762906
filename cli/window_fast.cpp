#include "window_job.hpp"

namespace cli {

Results fast_windows(const weir::Stream<Row>& rows, const WindowChoice& choice, FormatResult format) {
  const auto over = [&](auto kind) {
    return rows.key_by(&Row::key)
        .window(kind)
        .allow_lateness(choice.lateness)
        .template process<weir::Json>(Statistics{}, format);
  };
  return choice.kind == WindowChoice::Kind::session ? over(weir::session(choice.size))
                                                    : over(weir::sliding(choice.size, choice.slide));
}

}  // namespace cli
