#include "console.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <set>
#include <system_error>

#include "core/src/log.hpp"
#include "progress_line.hpp"
#include "weir/error.hpp"
#include "weir/job.hpp"
#include "wording.hpp"

namespace weir::detail {
namespace {

std::atomic<int> stop_signals{0};

/// Counts SIGINT and SIGTERM while it lives. A second one ends the process as if nothing caught it.
class SignalWatch {
public:
  SignalWatch() {
    stop_signals = 0;
    for (auto& [number, former] : saved_) {
      struct sigaction action {};
      action.sa_flags = SA_RESTART;
      action.sa_handler = number == SIGPIPE || number == SIGXFSZ ? SIG_IGN : +[](int signal) {
        if (stop_signals++ == 0) return;
        std::signal(signal, SIG_DFL);
        std::raise(signal);
      };
      ::sigaction(number, &action, &former);
    }
  }

  ~SignalWatch() {
    for (const auto& [number, former] : saved_) ::sigaction(number, &former, nullptr);
  }

private:
  std::array<std::pair<int, struct sigaction>, 4> saved_{{{SIGINT, {}}, {SIGTERM, {}}, {SIGPIPE, {}}, {SIGXFSZ, {}}}};
};

/// The usual soft limit is there for programs that use select. A folder sink at full parallelism alone would reach it.
void allow_all_descriptors() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

void warn_if_another_run_may_differ(const JobMetrics& job) {
  // Operators are listed upstream first.
  std::set<std::string> ahead_of_late;
  std::size_t splits = 0;
  for (auto op = job.operators.rbegin(); op != job.operators.rend(); ++op) {
    if (op->records().late + op->records().partly_late == 0 && !ahead_of_late.contains(op->name)) continue;
    for (const InputEdge& input : op->inputs) ahead_of_late.insert(input.from);
    for (const auto& actor : op->actors) splits += actor.splits.size();
  }
  if (job.repeatable || splits < 2) return;
  log(LogLevel::warning,
      "with several splits, which records are late depends on how fast each is read, so another run may differ. "
      "--repeatable gives the same rows every time.");
}

std::string tally(const JobMetrics& job) {
  const auto records = job.records();
  auto text = fmt::format("read {}, emitted {}, late {}, rejected {}", grouped(records.in), grouped(job.results),
                          grouped(records.late), grouped(records.rejected));
  for (const auto& [name, count] : {std::pair{"partly late", records.partly_late},
                                    {"filtered", records.filtered},
                                    {"in no window", records.no_window},
                                    {"sessions that may overlap", records.overlapping_sessions}}) {
    if (count > 0) text += fmt::format(", {} {}", name, grouped(count));
  }
  const auto rate =
      static_cast<double>(records.in - std::min(records.in, job.restored_records)) / std::max(job.uptime_seconds, 1e-3);
  return text + fmt::format("; {:.2f} s, {} records/s", job.uptime_seconds, grouped(static_cast<std::uint64_t>(rate)));
}

bool is_from_closed_output(const Error& error) {
  pollfd output{.fd = STDOUT_FILENO};
  return ::poll(&output, 1, 0) > 0 && std::string_view{error.what()}.ends_with(std::generic_category().message(EPIPE));
}

JobMetrics run_and_report(const Job& job, const Options& options) {
  constexpr Duration look_interval{100};
  constexpr int looks_per_update = 10;
  name_job_in_log(job.name());
  const SignalWatch signals;
  allow_all_descriptors();
  const auto running = start(job, options);
  if (!running.http_address().empty()) log(LogLevel::info, "serving http://" + running.http_address());
  {
    ProgressLine progress{*Access::graph(job)};
    bool stopping = false;
    for (int looks = 1; !running.wait_for(look_interval); ++looks) {
      if (stop_signals > 0 && !std::exchange(stopping, true)) {
        log(LogLevel::info, "stopping; a second signal ends it at once");
        running.stop();
      }
      if (looks % looks_per_update == 0 && progress.is_seen()) {
        const auto metrics = running.metrics();
        progress.update(metrics, tally(metrics));
      }
    }
  }
  return log_summary(running, options);
}

}  // namespace

JobMetrics log_summary(const RunningJob& job, const Options& options) {
  auto metrics = job.metrics();
  const LogScope scope{metrics.name};
  if (options.dry_run) return metrics;
  if (!options.join.empty()) {
    log(LogLevel::info, "this node is done; the coordinator has the job's summary");
    return metrics;
  }
  log(LogLevel::info, (metrics.state == JobState::stopped ? "stopped: " : "finished: ") + tally(metrics));
  if (metrics.state == JobState::stopped && !metrics.checkpointing && !job.diagnosis().outlook.empty() &&
      metrics.checkpoints.empty()) {
    log(LogLevel::warning,
        "open windows were not fired. With --checkpoint-dir a rerun goes on with them; `weir stop --drain` fires "
        "them.");
  }
  for (const Finding& finding : job.diagnosis().findings) {
    const auto all_were_rejected = [&] {
      const auto records = metrics.at(finding.subject).records();
      return records.rejected >= records.in;
    };
    if (finding.kind == "late_records" || (finding.kind == "rejected_records" && all_were_rejected()))
      log(LogLevel::warning, finding.summary + ' ' + finding.remedy);
  }
  warn_if_another_run_may_differ(metrics);
  return metrics;
}

JobMetrics run_on_console(const Job& job, const Options& options) {
  try {
    return run_and_report(job, options);
  } catch (const Error& error) {
    // Ahead of `head`, a job ends as other filters do, but only once it has removed its temporary files.
    if (is_from_closed_output(error)) std::raise(SIGPIPE);
    throw;
  }
}

}  // namespace weir::detail
