#include "script_runner.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "libruntime/src/console.hpp"
#include "query/src/syntax/parser.hpp"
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

    // The script's own job is the last that writes a table or has no end, or else its last query.
    const auto lasts = [](const std::vector<query::Work>& other) { return other.front().sink || !other.front().ends; };
    const auto last_lasting = std::find_if(parts.rbegin(), parts.rend(), lasts);
    const auto* const own = last_lasting != parts.rend() ? &*last_lasting : &parts.back();
    if (&part == own && !in_shell) continue;
    // A savepoint of that job was taken after all before it had run.
    if (!options.restore.empty() && &part < own && part.front().sink) {
      jobs.pop_back();
      continue;
    }
    if (&part != own) options.restore.clear();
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
