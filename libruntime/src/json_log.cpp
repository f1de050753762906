#include "json_log.hpp"

#include <fmt/format.h>

#include "core/src/log.hpp"
#include "weir/detail/clock.hpp"
#include "weir/text_format.hpp"

namespace weir::detail {

void log_as_json(LogLevel level, std::string_view message) {
  constexpr std::array names{"debug", "info", "warning", "error"};
  const auto line = fmt::format("{{\"time\":{},\"level\":\"{}\",\"job\":{},\"message\":{}}}\n",
                                to_json(timestamp(system_clock().wall())), names.at(static_cast<std::size_t>(level)),
                                to_json(job_in_log()), to_json(std::string{message}));
  // A log that cannot be written is no reason to fail the job.
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace weir::detail
