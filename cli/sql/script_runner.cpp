#include "script_runner.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "io/src/any_file_system.hpp"
#include "libruntime/src/console.hpp"
#include "query/src/syntax/parser.hpp"
#include "state/src/checkpoint_folder.hpp"
#include "weir/job.hpp"

namespace cli {
namespace {

constexpr weir::Duration not_given{-1};

/// For a job that is not the script's last. Its name depends on nothing but what the job writes.
std::string folder_for(const std::vector<query::Work>& job, std::set<std::string>& taken) {
  std::string name = "job-";
  for (const char c : job.front().target) name += std::isalnum(static_cast<unsigned char>(c)) != 0 ? c : '_';
  std::string free = name;
  for (int number = 2; !taken.insert(free).second; ++number) free = fmt::format("{}-{}", name, number);
  return free;
}

using Part = std::vector<query::Work>;

/// The first job that writes a table which the job saved at `path` wrote. Null if none does, or nothing is saved there.
const Part* job_saved_at(const std::string& path, const std::vector<Part>& parts) {
  if (path.empty() || parts.size() < 2) return nullptr;
  std::vector<weir::detail::OperatorSnapshot> saved;
  try {
    saved = weir::detail::read_checkpoint(weir::detail::any_file_system(), path).manifest.operators;
  } catch (const weir::Error&) {
    // The job that opens it reports any damage.
  }
  const auto was_saved = [&](const query::Work& work) {
    return work.sink && std::ranges::count(saved, query::sink_name(work), &weir::detail::OperatorSnapshot::name) > 0;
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

}  // namespace

weir::Options ScriptRunner::flags_not_given() {
  return {.checkpoint_interval = not_given,
          .checkpoint_timeout = not_given,
          .checkpoint_pause = not_given,
          .checkpoints_kept = 0};
}

weir::Options ScriptRunner::options_for(const query::ScriptSettings& settings) const {
  using weir::Options;
  Options options = flags_;
  const auto fill = [&, unset = flags_not_given()](auto... fields) {
    ((options.*fields = options.*fields == unset.*fields ? settings.run.*fields : options.*fields), ...);
  };
  fill(&Options::parallelism, &Options::checkpoint_dir, &Options::restore, &Options::checkpoint_interval,
       &Options::checkpoint_timeout, &Options::checkpoint_pause, &Options::checkpoints_kept,
       &Options::allow_dropped_state);
  return options;
}

/// A job that read its own output would never be done with it, or would read it again on a rerun.
void ScriptRunner::check_apart(const std::vector<query::Work>& job) const {
  for (const query::Work& work : job) {
    std::vector<std::string> outputs{work.sink && work.sink->location.starts_with('/') ? work.sink->location : "",
                                     side_outputs_.late, side_outputs_.bad};
    std::erase(outputs, "");
    for (const std::string& output : outputs) {
      const std::string folder = (std::filesystem::absolute(output) / "").lexically_normal();
      for (const auto& [table, input] : work.inputs) {
        if (!input->location.empty() && folder.starts_with(input->location))
          throw query::Mistake{table->name.place, "the output " + weir::printable(output) +
                                                      " lies within this input. Write to another folder."};
      }
    }
  }
}

void ScriptRunner::run(query::ScriptText script, bool in_shell) {
  std::vector<query::Work> all;
  std::string explained;
  for (const query::Statement& statement : query::parse_script(std::move(script))) {
    query::Outcome outcome = session_.execute(statement, /*wants_final_tables=*/format_ != ResultFormat::changelog);
    std::ranges::move(outcome.work, std::back_inserter(all));
    explained += outcome.text;
  }
  session_.report_unneeded();
  const auto parts = query::split_into_jobs(std::move(all));
  std::vector<std::pair<weir::Job, weir::Options>> jobs;
  std::set<std::string> folders;
  for (const std::vector<query::Work>& part : parts) {
    check_apart(part);
    const query::ScriptSettings& settings = part.back().settings;
    auto& [job, options] = jobs.emplace_back(weir::Job{settings.job_name}, options_for(settings));
    query::GraphBuilder graph{weir::detail::Access::graph(job), side_outputs_};
    graph.add(part, [&](const query::Flow& rows) { print_result(rows, format_).set_name(graph.free_name("output")); });

    const Part* const main = main_job(parts, options.checkpoint_dir);
    const Part* restored = job_saved_at(options.restore, parts);
    if (restored == nullptr) restored = main;
    if (!options.restore.empty() && &part < restored && part.front().sink) {
      weir::detail::warn_once(
          fmt::format("{} is left out, since the savepoint is of a job that comes after it. If it "
                      "is new, run it by itself first.",
                      weir::printable(query::sink_name(part.front()))));
      jobs.pop_back();
      continue;
    }
    if (&part != restored) options.restore.clear();
    if (&part == main && !in_shell) continue;
    if (!part.front().sink) options.checkpoint_dir.clear();
    if (!options.checkpoint_dir.empty()) options.checkpoint_dir += '/' + folder_for(part, folders);
  }
  fmt::print("{}", explained);
  std::fflush(stdout);
  for (const auto& [job, options] : jobs) {
    if (weir::detail::run_on_console(job, options).state == weir::JobState::stopped) return;
  }
}

}  // namespace cli
