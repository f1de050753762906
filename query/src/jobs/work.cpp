#include "work.hpp"

namespace weir::detail::query {
namespace {

bool reads_what_is_written(const Work& reader, const Work& writer) {
  if (!writer.sink || writer.sink->location.empty()) return false;
  const std::string& written = writer.sink->location;
  return std::ranges::any_of(reader.inputs, [&](const auto& input) {
    const std::string& read = input.second->location;
    return !read.empty() && (read.starts_with(written) || written.starts_with(read));
  });
}

}  // namespace

bool has_watermarks(const Connectors& tables) {
  return tables.empty() || std::ranges::any_of(tables, [](const auto& table) { return table.second->has_watermarks; });
}

void for_each_step(const Rel& relation, FunctionRef<void(const Rel&)> visit) {
  visit(relation);
  const Joining* const join = relation->as<Joining>();
  for (const Rel& input : relation->inputs) {
    for_each_step(input, visit);
    if (join != nullptr && join->kind == Joining::Kind::lookup) break;
  }
}

std::vector<std::vector<Work>> split_into_jobs(std::vector<Work> script) {
  std::vector<std::size_t> turns;
  // A query's rows come after those of all statements before it, and ahead of all after it.
  std::size_t earliest = 0;
  std::size_t last = 0;
  for (const Work& work : script) {
    std::size_t turn = work.sink ? earliest : last + 1;
    for (std::size_t before = 0; before < turns.size(); ++before) {
      if (script[before].ends && reads_what_is_written(work, script[before])) turn = std::max(turn, turns[before] + 1);
    }
    turns.push_back(turn);
    if (!work.sink && work.ends) earliest = turn + 1;
    last = std::max(last, turn);
  }
  const auto waits_for = [&](std::size_t turn) {
    for (std::size_t i = 0; i < script.size(); ++i) {
      if (turns[i] == turn && !script[i].sink && script[i].ends) return true;
    }
    return false;
  };
  const std::size_t endless_turn = waits_for(last) ? last + 1 : last;
  std::vector<std::vector<Work>> jobs(last + 2);
  for (std::size_t i = 0; i < script.size(); ++i) {
    auto& job = jobs[script[i].ends ? turns[i] : endless_turn];
    job.push_back(std::move(script[i]));
  }
  std::erase_if(jobs, [](const auto& job) { return job.empty(); });
  return jobs;
}

}  // namespace weir::detail::query
