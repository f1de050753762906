#include "remedies.hpp"

#include <fmt/format.h>

#include "operators/src/advice.hpp"

namespace weir::detail {
namespace {

constexpr auto repeatable_remedy =
    "With --repeatable only records move a split on. Send each split one now and then, or leave the flag out.";

bool is_code(Language language) { return language == Language::cpp || language == Language::python; }

std::string way_to_spread(const JobView& job, const OperatorMetrics& op) {
  const Vertex& vertex = job.vertex_of(op);
  if (vertex.single) return "It has no key, so it runs as one instance: give it one.";
  const std::size_t threads = job.threads * std::max<std::size_t>(job.metrics.nodes.size(), 1);
  if (!vertex.blocking && op.actors.size() >= threads)
    return "It has an instance for each thread, so it needs more cores and --threads, or more nodes.";
  const bool is_fixed_in_code = vertex.parallelism > 0 && is_code(job.language_of(op));
  return fmt::format("Raise {} above {}.", is_fixed_in_code ? "its parallelism()" : "--parallelism", op.actors.size());
}

}  // namespace

std::string remedy_for_silent_split(const JobView& job, const OperatorMetrics& source) {
  if (job.metrics.repeatable) return repeatable_remedy;
  if (const auto idle = job.vertex_of(source).time.idle) {
    return fmt::format("The job lets it go idle after {} of silence. Wait for that, or shorten it.",
                       format_duration(*idle));
  }
  return fmt::format("If a split may fall silent, use {}.", spell_idle(job.language_of(source)));
}

std::string remedy_for_silent_input(const JobView& job, const OperatorMetrics& source) {
  if (job.metrics.repeatable) return repeatable_remedy;
  if (const auto after = job.vertex_of(source).time.advance_after) {
    return fmt::format("The job lets time go on after {} of silence. Wait for that, or shorten it.",
                       format_duration(*after));
  }
  const std::string setting = spell_advance_after(job.language_of(source));
  if (setting.empty()) return "Have the producer send a record now and then, even if nothing has happened.";
  return fmt::format("To let time go on while the input is silent, use {}.", setting);
}

std::string remedy_for_slowness(const JobView& job, const OperatorMetrics& op) {
  if (op.kind == "sink" || op.kind == "commit") return "Speed up what it writes to, or what reads its output.";
  const Language language = job.language_of(op);
  if (language == Language::python && job.vertex_of(op).around_turn != nullptr)
    return "It calls Python, which runs on one core. Make its function cheaper, use a built-in or SQL, or add nodes.";
  const std::string spread = way_to_spread(job, op);
  return language == Language::cpp ? spread + " Or make its function cheaper, or move waiting into async_map." : spread;
}

std::string remedy_for_hot_key(const JobView& job, const OperatorMetrics& op) {
  const Vertex& vertex = job.vertex_of(op);
  const bool is_sliced = vertex.signature.starts_with("windows of");
  const bool could_have_two_stages = job.language_of(op) == Language::cpp && is_sliced && !vertex.combining;
  return could_have_two_stages ? "If that instance cannot keep up, use aggregate_in_two_stages(), or a finer key."
                               : "If that instance cannot keep up, use a finer key.";
}

}  // namespace weir::detail
