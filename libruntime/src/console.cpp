#include "console.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <set>
#include <system_error>

#include "diagnose.hpp"
#include "weir/error.hpp"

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

void warn_if_all_were_rejected(const JobMetrics& job) {
  for (const auto& op : job.operators) {
    const auto records = op.records();
    if (records.rejected == 0 || records.rejected < records.in) continue;
    log(LogLevel::warning, fmt::format("{} rejected every one of its {} records. The `cause` of each says why; most "
                                       "likely a name or a format is wrong.",
                                       quote(op.name), grouped(records.rejected)));
  }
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

/// What reached a sink as a result, and not as a late or rejected record.
std::uint64_t results_written(const JobMetrics& job) {
  const auto carries_results = [&](const OperatorMetrics& op, const auto& self) -> bool {
    return op.inputs.empty() || std::ranges::any_of(op.inputs, [&](const InputEdge& input) {
             return input.output != "rejected" && !input.output.starts_with("late") && self(job.at(input.from), self);
           });
  };
  std::uint64_t written = 0;
  for (const auto& op : job.operators) {
    if (op.kind == "sink" && carries_results(op, carries_results)) written += op.records().out;
  }
  return written;
}

std::string tally(const JobMetrics& job) {
  const auto records = job.records();
  auto text = fmt::format("read {}, emitted {}, late {}, rejected {}", grouped(records.in),
                          grouped(results_written(job)), grouped(records.late), grouped(records.rejected));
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

/// One line that rewrites itself, unless results go to the same terminal.
class ProgressLine {
public:
  ~ProgressLine() {
    if (shown_at_ > 0) fmt::print(stderr, "\x1b[K");
  }

  void update(const RunningJob& job, double seconds) {
    if (!terminal_ || seconds < shown_at_ + 1) return;
    const auto metrics = job.metrics();
    shown_at_ = seconds;
    // The cursor goes back to the start, so that whatever is printed next replaces the line.
    if (!results_on_terminal_ || metrics.records().out == 0) fmt::print(stderr, "\x1b[K{:.79}\r", tally(metrics));
  }

private:
  bool terminal_ = ::isatty(STDERR_FILENO) != 0;
  bool results_on_terminal_ = ::isatty(STDOUT_FILENO) != 0;
  double shown_at_ = 0;
};

bool is_from_closed_output(const Error& error) {
  pollfd output{.fd = STDOUT_FILENO};
  return ::poll(&output, 1, 0) > 0 && std::string_view{error.what()}.ends_with(std::generic_category().message(EPIPE));
}

JobMetrics run_and_report(const Job& job, const Options& options) {
  constexpr Duration look_interval{100};
  const SignalWatch signals;
  allow_all_descriptors();
  const auto running = start(job, options);
  if (!options.http.empty()) log(LogLevel::info, "serving http://" + running.http_address());
  {
    ProgressLine progress;
    bool stopping = false;
    for (int looks = 1; !running.wait_for(look_interval); ++looks) {
      if (stop_signals > 0 && !std::exchange(stopping, true)) {
        log(LogLevel::info, "stopping; a second signal ends it at once");
        running.stop();
      }
      progress.update(running, std::chrono::duration<double>{look_interval * looks}.count());
    }
  }
  return log_summary(running, options);
}

}  // namespace

JobMetrics log_summary(const RunningJob& job, const Options& options) {
  auto metrics = job.metrics();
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
  warn_if_all_were_rejected(metrics);
  for (const auto& finding : late_record_findings(metrics))
    log(LogLevel::warning, finding.summary + ' ' + finding.remedy);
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
