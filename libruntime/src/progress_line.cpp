#include "progress_line.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>

#include "wording.hpp"

namespace weir::detail {
namespace {

/// That of the source which is least far. Nothing if one cannot tell.
std::optional<double> share_read(const JobMetrics& job) {
  std::optional<double> least;
  for (const auto& op : job.operators) {
    if (!op.inputs.empty()) continue;
    double sum = 0;
    for (const auto& actor : op.actors) {
      if (!actor.progress) return std::nullopt;
      sum += *actor.progress;
    }
    least = std::min(least.value_or(1), sum / static_cast<double>(op.actors.size()));
  }
  return least;
}

bool may_print(const Vertex& vertex) {
  constexpr std::array elsewhere{"folder",    "a writer of files", "Kafka", "database",
                                 "Redis",     "ClickHouse",        "Doris", "TCP",
                                 "blackhole", "ignored rows"};
  return vertex.kind == "sink" && (vertex.owner.empty() || std::ranges::count(elsewhere, vertex.owner.front()) == 0);
}

}  // namespace

ProgressLine::ProgressLine(const Graph& graph)
    : terminal_{::isatty(STDERR_FILENO) != 0},
      results_on_terminal_{::isatty(STDOUT_FILENO) != 0 && std::ranges::any_of(graph.vertices, may_print)} {}

ProgressLine::~ProgressLine() {
  if (shown_) fmt::print(stderr, "\x1b[K");
}

void ProgressLine::update(const JobMetrics& job, const std::string& tally) {
  if (job.worker || (results_on_terminal_ && job.records().out > 0)) return;
  const auto share = share_read(job);
  shown_ = true;
  // The cursor goes back to the start, so that whatever is printed next replaces the line.
  fmt::print(stderr, "\x1b[K{:.79}\r", share ? outlook(job, *share) : tally);
}

std::string ProgressLine::outlook(const JobMetrics& job, double share) {
  constexpr std::size_t looks_remembered = 20;
  if (looks_.empty()) looks_.push_back({job.attempt, 0, 0, job.restored_records});
  if (looks_.back().attempt != job.attempt) looks_.clear();
  if (looks_.size() == looks_remembered) looks_.pop_front();
  const Look& now = looks_.emplace_back(Look{job.attempt, job.uptime_seconds, share, job.records().in});
  const Look& then = looks_.front();
  const double seconds = std::max(now.seconds - then.seconds, 1e-3);
  const auto rate = static_cast<double>(now.read - std::min(now.read, then.read)) / seconds;
  auto text = fmt::format("{:.0f}%: read {}, {} records/s", std::floor(share * 100), grouped(now.read),
                          grouped(static_cast<std::uint64_t>(rate)));
  if (share >= 1) return text + ", finishing";
  if (share <= then.share) return text;
  const double left = std::min(seconds * (1 - share) / (share - then.share), 1e9);
  return fmt::format("{}, {} left", text, roughly(std::chrono::seconds{std::llround(std::ceil(left))}));
}

}  // namespace weir::detail
