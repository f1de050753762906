#include "weir/detail/operator.hpp"

#include <fmt/format.h>

#include "recent_rows.hpp"
#include "weir/error.hpp"

namespace weir::detail {

Nanos OperatorContext::when(Millis wall) const {
  // Looking again each minute follows a wall clock that is set.
  constexpr Millis longest_wait = 60'000;
  return clock.steady() + std::clamp<Millis>(saturating_add(wall, -clock.wall()), 0, longest_wait) * nanos_per_milli;
}

void OperatorContext::throw_unrepeatable(const char* use) {
  throw Error{fmt::format("it {}, so the job cannot be --repeatable. Use event time, or leave the flag out.", use)};
}

void OperatorContext::count_late(std::size_t port, const Batch& batch, std::size_t index, Millis needed) {
  ++metrics.records.late;
  metrics.lateness.observe(needed);
  if (recent_rows != nullptr) recent_rows->note_late(port, batch, index, needed);
}

void OperatorContext::reject(Port& port, BadRecord record) {
  ++metrics.records.rejected;
  if (recent_rows != nullptr) recent_rows->note_rejected(record);
  Output<BadRecord>{port}.push(std::move(record), min_time);
}

void OperatorContext::raise(Finding finding) {
  if (std::ranges::count(metrics.findings, finding.kind, &Finding::kind) > 0) return;
  finding.subject = name;
  log(LogLevel::warning, printable(fmt::format("{} {} {}", finding.summary, finding.evidence, finding.remedy)));
  metrics.findings.push_back(std::move(finding));
}

void OperatorContext::resolve(std::string_view kind) {
  std::erase_if(metrics.findings, [&](const Finding& finding) { return finding.kind == kind; });
}

void throw_too_many_emitted() {
  throw Error{fmt::format("one call emitted more than {} records. Return a lazy range from flat_map instead.",
                          most_emitted_per_call)};
}

}  // namespace weir::detail
