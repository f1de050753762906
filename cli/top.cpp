#include <fmt/format.h>
#include <unistd.h>

#include <thread>

#include "commands.hpp"
#include "libruntime/src/job_view.hpp"
#include "weir/error.hpp"
#include "weir/remote_job.hpp"
#include "weir/run.hpp"
#include "weir/text_format.hpp"

namespace cli {
namespace {

std::string compact(double number) {
  for (const auto* unit : {"", "k", "M", "G"}) {
    if (number < 999.5) return fmt::format("{:.{}f}{}", number, number < 99.95 && *unit != '\0' ? 1 : 0, unit);
    number /= 1000;
  }
  return fmt::format("{:.0f}T", number);
}

/// `load` is the actor's share of its operator's records.
std::string actor_row(const std::string& name, const weir::ActorMetrics& was, const weir::ActorMetrics& is,
                      double seconds, double load) {
  const auto rate = [&](std::uint64_t before, std::uint64_t after) {
    return compact(static_cast<double>(std::max(before, after) - before) / seconds);
  };
  const auto share = [&](double weir::ActorMetrics::*time) {
    return std::clamp((is.*time - was.*time) / seconds, 0.0, 1.0) * 100;
  };
  return fmt::format(
      "{:<22} {:>7} {:>7} {:>7} {:>7} {:>4.0f}% {:>4.0f}% {:>7} {:>7} {:<24} {}\n",
      fmt::format("{:.17}/{}", weir::printable(name), is.instance), rate(was.records.in, is.records.in),
      rate(was.records.out, is.records.out), compact(static_cast<double>(is.records.in)),
      compact(static_cast<double>(is.records.late)), share(&weir::ActorMetrics::busy_seconds),
      share(&weir::ActorMetrics::backpressured_seconds), fmt::format("{}/{}", is.mailbox_depth, is.mailbox_bound),
      compact(static_cast<double>(is.state_memory_bytes + is.state_disk_bytes)) + 'B',
      is.watermark ? weir::format_time(*is.watermark) : "-",
      is.hot_keys.empty()
          ? ""
          : fmt::format("{:.20} {:.0f}%", weir::printable(is.hot_keys[0].key), is.hot_keys[0].share * load * 100));
}

std::string screen(const weir::JobMetrics& before, const weir::JobMetrics& now, const weir::Diagnosis& diagnosis) {
  const auto state = weir::from_json<std::string>(weir::to_json(now.state));
  auto text = fmt::format("{}: {}, up {:.0f} s, {} restarts, {} checkpoints, {} failed\n\n", weir::printable(now.name),
                          state, now.uptime_seconds, now.restarts, now.checkpoints_completed, now.checkpoints_failed);
  text += fmt::format("{:<22} {:>7} {:>7} {:>7} {:>7} {:>5} {:>5} {:>7} {:>7} {:<24} {}\n", "ACTOR", "IN/S", "OUT/S",
                      "IN", "LATE", "BUSY", "BACK", "MAILBOX", "STATE", "WATERMARK", "HOTTEST KEY");
  for (std::size_t op = 0; op < now.operators.size(); ++op) {
    const double received = std::max(weir::detail::records_received(now.operators[op]), 1.0);
    for (const auto& actor : now.operators[op].actors) {
      const bool known = before.attempt == now.attempt && op < before.operators.size() &&
                         actor.instance < before.operators[op].actors.size();
      text += actor_row(now.operators[op].name, known ? before.operators[op].actors[actor.instance] : actor, actor,
                        std::max(now.uptime_seconds - before.uptime_seconds, 1e-3),
                        weir::detail::records_received(actor) / received);
    }
  }
  for (const auto& finding : diagnosis.findings) text += "\n! " + weir::printable(finding.summary);
  return diagnosis.findings.empty() ? text : text + "\n  `weir why` has the evidence and remedies.\n";
}

}  // namespace

int top(int argc, const char* const* argv) {
  std::string address;
  return weir::CommandLine{"weir top", "Shows each actor of a job: live on a terminal, and once when piped."}
      .required("address", &address, "The job's --http address")
      .run_tool(argc, argv, [&] {
        const bool live = ::isatty(STDOUT_FILENO) != 0;
        const weir::RemoteJob job{address};
        auto before = job.metrics();
        for (weir::Duration pause{300};; pause = weir::Duration{1000}) {
          std::this_thread::sleep_for(pause);
          auto now = job.metrics();
          fmt::print("{}{}", live ? "\x1b[H\x1b[2J" : "", screen(before, now, job.diagnosis()));
          if (!live) return;
          before = std::move(now);
        }
      });
}

}  // namespace cli
