#include "script_jobs.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <thread>

#include "actors/src/graph.hpp"
#include "io/src/any_file_system.hpp"
#include "query/src/syntax/parser.hpp"
#include "query/src/syntax/passwords.hpp"
#include "state/src/checkpoint_folder.hpp"

namespace weir::detail::query {
namespace {

constexpr Duration not_given{-1};

/// For a job that is not the script's last. Its name depends on nothing but what the job writes.
std::string folder_for(const std::vector<Work>& job, std::set<std::string>& taken) {
  std::string name = "job-";
  for (const char c : job.front().target) name += std::isalnum(static_cast<unsigned char>(c)) != 0 ? c : '_';
  std::string free = name;
  for (int number = 2; !taken.insert(free).second; ++number) free = fmt::format("{}-{}", name, number);
  return free;
}

using Part = std::vector<Work>;

/// The first job that writes a table which the job saved at `path` wrote. Null if none does, or nothing is saved there.
const Part* job_saved_at(const std::string& path, const std::vector<Part>& parts) {
  if (path.empty() || parts.size() < 2) return nullptr;
  std::vector<OperatorSnapshot> saved;
  try {
    saved = read_checkpoint(any_file_system(), path).manifest.operators;
  } catch (const Error&) {
    // The job that opens it reports any damage.
  }
  const auto was_saved = [&](const Work& work) {
    return work.sink && std::ranges::count(saved, sink_name(work), &OperatorSnapshot::name) > 0;
  };
  const auto found =
      std::ranges::find_if(parts, [&](const Part& part) { return std::ranges::any_of(part, was_saved); });
  return found != parts.end() ? &*found : nullptr;
}

/// The job that has the checkpoint folder itself: the one that had it before, else the last that writes a table or has
/// no end, else the last.
const Part* main_job(const std::vector<Part>& parts, const std::string& checkpoint_dir) {
  if (const Part* as_before = job_saved_at(checkpoint_dir, parts)) return as_before;
  const auto lasts = [](const Part& part) { return part.front().sink || !part.front().ends; };
  const auto last_lasting = std::find_if(parts.rbegin(), parts.rend(), lasts);
  return last_lasting != parts.rend() ? &*last_lasting : &parts.back();
}

Options options_for(const ScriptSettings& settings, Options options) {
  const auto fill = [&, unset = flags_not_given()](auto... fields) {
    ((options.*fields = options.*fields == unset.*fields ? settings.run.*fields : options.*fields), ...);
  };
  fill(&Options::parallelism, &Options::checkpoint_dir, &Options::restore, &Options::checkpoint_interval,
       &Options::checkpoint_timeout, &Options::checkpoint_pause, &Options::checkpoints_kept,
       &Options::allow_dropped_state);
  return options;
}

/// On few cores, a thread often waits for a core for longer than the usual queue of such quick batches lasts. A longer
/// queue would delay results and barriers, and take memory, so it is only for a job to which none of that matters.
std::uint32_t usual_credits(const ScriptJob& job, const Part& part) {
  constexpr std::uint32_t credits_for_all_cores = 32;
  const std::uint32_t usual = Options{}.credits;
  const bool is_quick = std::ranges::any_of(part, [](const Work& work) {
    return std::ranges::any_of(work.inputs, [](const auto& input) { return input.second->reads_typed_files; });
  });
  if (!is_quick || !job.ends || !job.options.checkpoint_dir.empty() || job.options.memory > 0) return usual;
  return std::max(usual, credits_for_all_cores / std::max(std::thread::hardware_concurrency(), 2U));
}

/// A job that read its own output would never be done with it, or would read it again on a rerun.
void check_apart(const std::vector<Work>& job, const SideOutputs& side_outputs) {
  for (const Work& work : job) {
    std::vector<std::string> outputs{work.sink && work.sink->is_folder ? work.sink->location : "", side_outputs.late,
                                     side_outputs.bad};
    std::erase(outputs, "");
    for (const std::string& output : outputs) {
      const std::string folder = absolute_path(output) + '/';
      for (const auto& [table, input] : work.inputs) {
        if (!input->location.empty() && folder.starts_with(input->location))
          throw Mistake{table->name.place,
                        "the output " + printable(output) + " lies within this input. Write to another folder."};
      }
    }
  }
}

}  // namespace

Options flags_not_given() {
  return {.credits = 0,
          .checkpoint_interval = not_given,
          .checkpoint_timeout = not_given,
          .checkpoint_pause = not_given,
          .checkpoints_kept = 0};
}

PlannedScript plan_script(Session& session, ScriptText script, const ScriptSetup& setup,
                          FunctionRef<Cursor(const Flow&)> write_result) {
  PlannedScript planned;
  const std::string shown = without_passwords(script.text);
  std::vector<Work> all;
  for (const Statement& statement : parse_script(std::move(script))) {
    Outcome outcome = session.execute(statement, setup.wants_final_tables);
    std::ranges::move(outcome.work, std::back_inserter(all));
    planned.explained += outcome.text;
  }
  session.report_unneeded();
  const auto parts = split_into_jobs(std::move(all));
  std::set<std::string> folders;
  for (const Part& part : parts) {
    check_apart(part, setup.side_outputs);
    const ScriptSettings& settings = part.back().settings;
    ScriptJob& made =
        planned.jobs.emplace_back(ScriptJob{.job = Job{settings.job_name},
                                            .options = options_for(settings, setup.flags),
                                            .has_query = std::ranges::count(part, nullptr, &Work::sink) > 0,
                                            .ends = std::ranges::all_of(part, &Work::ends)});
    Access::graph(made.job)->sql = shown;
    Access::graph(made.job)->language = setup.language;
    GraphBuilder graph{Access::graph(made.job), setup.side_outputs};
    graph.add(part, [&](const Flow& rows) { write_result(rows).set_name(graph.free_name("output")); });

    Options& options = made.options;
    if (options.credits == 0) options.credits = usual_credits(made, part);
    const Part* const main = main_job(parts, options.checkpoint_dir);
    const Part* restored = job_saved_at(options.restore, parts);
    if (restored == nullptr) restored = main;
    if (!options.restore.empty() && &part < restored && part.front().sink) {
      warn_once(
          fmt::format("{} is left out, since the savepoint is of a job that comes after it. If it "
                      "is new, run it by itself first.",
                      printable(sink_name(part.front()))));
      planned.jobs.pop_back();
      continue;
    }
    if (&part != restored) options.restore.clear();
    if (&part != main) {
      options.keep_open = false;
      options.drop_state.clear();
      options.seek.clear();
    }
    if (&part == main && !setup.shares_checkpoint_dir) continue;
    if (!part.front().sink) options.checkpoint_dir.clear();
    if (!options.checkpoint_dir.empty()) options.checkpoint_dir += '/' + folder_for(part, folders);
  }
  return planned;
}

}  // namespace weir::detail::query
