#include "monitor.hpp"

#include <fmt/format.h>

#include "actors/src/messages.hpp"
#include "core/src/log.hpp"
#include "core/src/secrets.hpp"
#include "diagnose.hpp"
#include "weir/error.hpp"

namespace weir::detail {

Monitor::Monitor(const JobBoard& board, const Graph& graph, const Options& options)
    : board_{board}, graph_{graph}, options_{options}, thread_{[this](const std::stop_token& stop) {
        const LogScope scope{graph_.name};
        std::mutex mutex;
        std::condition_variable_any never_notified;
        std::unique_lock lock{mutex};
        while (!never_notified.wait_for(lock, stop, std::chrono::seconds{1}, [&] { return stop.stop_requested(); }))
          look();
      }} {}

Diagnosis Monitor::diagnosis(const JobMetrics& now) const {
  const auto obstacle = board_.obstacle();
  const std::lock_guard lock{mutex_};
  auto diagnosis = diagnose(recent_.empty() ? now : recent_.front(), {now, graph_, options_.threads}, pauses_);
  if (obstacle) diagnosis.findings.insert(diagnosis.findings.begin(), *obstacle);
  for (Finding& finding : diagnosis.findings) {
    for (auto* text : {&finding.summary, &finding.evidence, &finding.remedy}) *text = masked(*text);
  }
  return diagnosis;
}

void Monitor::look() {
  constexpr std::size_t seconds_remembered = 3;
  const auto job = board_.metrics();
  // A worker sees only its own actors.
  if (job.state >= JobState::finished || !options_.join.empty()) return;
  std::vector<Finding> findings;
  {
    const std::lock_guard lock{mutex_};
    recent_.push_back(job);
    if (recent_.size() > seconds_remembered) recent_.pop_front();
    pauses_.observe(job);
    findings = diagnose_job(recent_.front(), {job, graph_, options_.threads}, pauses_);
  }
  for (const auto& finding : findings) {
    if (logged_.emplace(finding.kind, finding.subject).second)
      log(LogLevel::warning, printable(fmt::format("{} {} {}", finding.summary, finding.evidence, finding.remedy)));
  }
  for (const auto& op : job.operators) {
    const auto watermark = op.watermark();
    if (!options_.on_lag || !watermark) continue;
    const Duration lag{saturating_add(millis(job.now), -millis(*watermark))};
    try {
      if (lag >= options_.lag_limit) options_.on_lag(op.name, lag);
    } catch (...) {
      log(LogLevel::error, "the lag callback failed: " + current_failure().error);
    }
  }
}

}  // namespace weir::detail
