#include <fmt/format.h>

#include "actors/src/plan.hpp"
#include "trial.hpp"
#include "weir/harness.hpp"

namespace weir::detail {
namespace {

using RowCounts = std::map<std::string, std::int64_t>;

/// What one trial has committed.
struct TrialResult {
  RecordedJob job;
  /// What the user reads from sinks of their own.
  RowCounts targets;
  /// Empty unless the job failed.
  std::string error;
};

/// Where a result first departs from the undisturbed run's.
struct Difference {
  std::string operator_name;
  std::string details;
  /// The sink was given the right records.
  bool in_sink = false;
};

/// A few rows that one has more often than the other, on each side.
std::string rows_that_differ(const RowCounts& expected, const RowCounts& found,
                             FunctionRef<std::string(const std::string&)> show) {
  constexpr std::size_t most_shown = 3;
  std::string text;
  const auto list_surplus = [&](const char* label, const RowCounts& rows, const RowCounts& others) {
    std::size_t count = 0;
    for (const auto& [row, times] : rows) {
      const auto other = others.find(row);
      const std::int64_t surplus = times - (other != others.end() ? other->second : 0);
      if (surplus <= 0 || ++count > most_shown) continue;
      text += fmt::format("\n  {}{:.300}", label, printable(show(row)));
      if (surplus > 1) text += fmt::format(", {} times", surplus);
    }
    if (count > most_shown) text += fmt::format("\n  {}{} more", label, count - most_shown);
  };
  list_surplus("missing: ", expected, found);
  list_surplus("extra:   ", found, expected);
  return text;
}

class Simulator {
public:
  Simulator(const std::function<Job()>& make_job, const SimulationOptions& options)
      : make_job_{make_job}, options_{options}, undisturbed_{run({}, options.repeatable)} {
    if (!undisturbed_.error.empty()) throw Error{undisturbed_.error};
  }

  SimulationReport report() const {
    SimulationReport report;
    for (std::uint64_t seed = options_.first_seed; report.passed < options_.seeds; ++seed, ++report.passed) {
      Trial trial = Trial::draw(seed, undisturbed_.job.records_read());
      auto difference = difference_under(trial);
      if (!difference) continue;
      shrink(trial, *difference);
      report.seed = seed;
      report.operator_name = difference->operator_name;
      report.text = fmt::format("Under seed {}, {}\nThe fewest faults that show it: {}.\n{}", seed, difference->details,
                                trial == Trial{} ? "none, as two undisturbed runs differ" : trial.text(),
                                likely_cause(trial, *difference));
      return report;
    }
    report.text = fmt::format("{} {} gave the output of the undisturbed run, which read {} records.", report.passed,
                              report.passed == 1 ? "seed" : "seeds", undisturbed_.job.records_read());
    return report;
  }

private:
  TrialResult run(const Trial& trial, bool repeatable) const {
    const Job job = make_job_();
    TrialResult result{RecordedJob{*Access::graph(job)}};
    try {
      trial.run(result.job, repeatable);
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      result.error = error.what();
    }
    for (std::string& row : options_.committed ? options_.committed() : std::vector<std::string>{})
      ++result.targets[std::move(row)];
    return result;
  }

  std::optional<Difference> difference_under(const Trial& trial) const {
    return compare(undisturbed_, run(trial, options_.repeatable));
  }

  static std::optional<Difference> compare(const TrialResult& expected, const TrialResult& found) {
    const Graph& graph = expected.job.graph();
    const auto names = check_and_name(graph);
    if (names != check_and_name(found.job.graph())) throw UsageError{"make_job must compose the same job each time."};
    if (!found.error.empty()) return failure_of(found, names);

    std::string users_sinks;
    for (std::size_t vertex = 0; vertex < expected.job.users_vertices(); ++vertex) {
      if (graph.vertices[vertex].kind != "sink") continue;
      if (graph.vertices[vertex].users_sink) users_sinks += (users_sinks.empty() ? "" : " or ") + names[vertex];
      const auto output = first_difference(expected.job, found.job, vertex);
      if (!output) continue;
      const PortSpec& port = graph.vertices[output->first].ports[output->second];
      const auto show = [&](const std::string& row) { return text_of_row(port.type, row); };
      return Difference{names[output->first],
                        fmt::format("{} is the first operator whose {}output differs from the undisturbed run's:{}",
                                    quote(names[output->first]), output->second == 0 ? "" : port.name + ' ',
                                    rows_that_differ(expected.job.committed(*output).table(),
                                                     found.job.committed(*output).table(), show))};
    }
    if (expected.targets == found.targets) return std::nullopt;
    const auto as_it_is = [](const std::string& row) { return row; };
    return Difference{users_sinks,
                      fmt::format("{} was given the right records, but what it has committed differs:{}",
                                  quote(users_sinks), rows_that_differ(expected.targets, found.targets, as_it_is)),
                      /*in_sink=*/true};
  }

  static Difference failure_of(const TrialResult& result, const std::vector<std::string>& names) {
    Difference failure{.details = "the job failed: " + result.error};
    for (std::size_t vertex = 0; vertex < names.size(); ++vertex) {
      if (!result.error.starts_with("in " + quote(names[vertex]))) continue;
      failure.operator_name = names[vertex];
      failure.in_sink = result.job.graph().vertices[vertex].users_sink;
    }
    return failure;
  }

  /// Goes upstream from `vertex` for as long as streams differ. One further up may differ in ways that do no harm.
  static std::optional<RecordedJob::Output> first_difference(const RecordedJob& expected, const RecordedJob& found,
                                                             std::size_t vertex) {
    const auto& vertices = expected.graph().vertices;
    for (const Edge& edge : vertices[vertex].inputs) {
      const RecordedJob::Output output{edge.from.vertex, edge.from.port};
      if (expected.committed(output).table() == found.committed(output).table()) continue;
      if (const auto earlier = first_difference(expected, found, output.first)) return earlier;
      if (!passes_on_partials(expected.graph(), output.first)) return output;
    }
    return std::nullopt;
  }

  /// How rows are folded ahead of a shuffle depends on timing, and changes no result.
  static bool passes_on_partials(const Graph& graph, std::size_t index) {
    const Vertex& vertex = graph.vertices[index];
    return vertex.kind == "partial" ||
           (vertex.kind == "windows" && passes_on_partials(graph, vertex.inputs[0].from.vertex));
  }

  void shrink(Trial& trial, Difference& difference) const {
    for (bool shrunk = true; shrunk;) {
      shrunk = false;
      for (Trial& simpler : trial.simpler()) {
        auto remaining = difference_under(simpler);
        if (!remaining) continue;
        trial = std::move(simpler);
        difference = std::move(*remaining);
        shrunk = true;
        break;
      }
    }
  }

  bool is_mended_by_order(const Trial& trial) const {
    if (options_.repeatable) return false;
    try {
      return !compare(run({}, /*repeatable=*/true), run(trial, /*repeatable=*/true));
    } catch (const UsageError&) {
      return false;
    }
  }

  std::string likely_cause(const Trial& trial, const Difference& difference) const {
    if (trial.lives == Trial{}.lives)
      return "It seems to read the clock, random numbers or something else outside the job. Use the record's time.";
    if (difference.in_sink) {
      return "After a restart a sink is asked again to commit what may be committed already. Its commit must then "
             "change nothing, and it must show nothing before its commit.";
    }
    if (is_mended_by_order(trial))
      return "It seems to depend on the order in which records arrive. With --repeatable, these faults change nothing.";
    return "It seems to keep something in a member or a variable, which a restart loses and each instance has for "
           "itself. Declare it as state in open(), or use nothing that depends on earlier calls.";
  }

  const std::function<Job()>& make_job_;
  const SimulationOptions& options_;
  TrialResult undisturbed_;
};

}  // namespace
}  // namespace weir::detail

weir::SimulationReport weir::simulate(const std::function<Job()>& make_job, const SimulationOptions& options) {
  if (options.seeds == 0) throw UsageError{"a simulation needs at least one seed."};
  return detail::Simulator{make_job, options}.report();
}
