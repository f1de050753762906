#include <fmt/format.h>
#include <unistd.h>

#include <fstream>
#include <iostream>

#include "cli/commands.hpp"
#include "cli/spelling_flags.hpp"
#include "cli/window_topics.hpp"
#include "core/src/log.hpp"
#include "formats/src/text.hpp"
#include "libruntime/src/console.hpp"
#include "query/src/session/inferred_table.hpp"
#include "query/src/syntax/lexer.hpp"
#include "script_runner.hpp"

namespace cli {
namespace {

struct SqlFlags {
  std::string statements, file, format, time;
  std::vector<std::string> tables;
  std::optional<weir::Duration> disorder;
  std::uint64_t simulate = 0, seed = 0;
  bool follow = false, until_end = false;
  query::SideOutputs side_outputs;
  SpellingFlags spelling;
  TopicFlags topics;
};

ResultFormat result_format(const std::string& name) {
  if (name.empty()) return ::isatty(STDOUT_FILENO) != 0 ? ResultFormat::table : ResultFormat::usual;
  const std::map<std::string, ResultFormat> formats{{"table", ResultFormat::table},
                                                    {"json", ResultFormat::json},
                                                    {"csv", ResultFormat::csv},
                                                    {"changelog", ResultFormat::changelog}};
  if (!formats.contains(name))
    throw weir::UsageError{"--format: " + weir::detail::quote(name) + " is not table, json, csv or changelog."};
  return formats.at(name);
}

/// One byte past the limit is enough for the lexer to refuse it.
std::string read_script(std::istream& input) {
  std::string text;
  std::array<char, 1 << 16> piece;
  while (text.size() <= query::longest_script && input.read(piece.data(), piece.size()).gcount() > 0)
    text.append(piece.data(), static_cast<std::size_t>(input.gcount()));
  return text;
}

query::ScriptText script_of(const SqlFlags& flags) {
  if (!flags.statements.empty()) return {.text = flags.statements};
  if (flags.file.empty() || flags.file == "-") return {.text = read_script(std::cin)};
  std::ifstream file{flags.file, std::ios::binary};
  std::string text = read_script(file);
  if (!file.eof() && text.empty())
    throw weir::UsageError{"--file: cannot read " + weir::printable(flags.file) + ". Check the path."};
  return {flags.file, std::move(text)};
}

query::GivenTable table_of(const std::string& name, const std::vector<std::string>& paths, const SqlFlags& flags) {
  query::UndeclaredInput input{
      .name = name, .spelling = flags.spelling.format(), .time = flags.time, .disorder = flags.disorder};
  if (std::ranges::none_of(paths, is_topic)) {
    input.ends = !flags.follow || flags.until_end;
    query::read_from_files(input, paths);
    return query::infer_table(input);
  }
  if (paths.size() > 1)
    throw weir::UsageError{"--table: a topic is a table by itself. Give it its own name, and use UNION ALL."};
  input.ends = flags.until_end;
  if (flags.topics.schema_registry.empty()) {
    input.samples = {first_messages(paths[0], flags.topics)};
  } else {
    const weir::detail::SchemaRegistry registry{flags.topics.schema_registry};
    const auto columns = columns_of(*registry.latest_schema(paths[0].substr(paths[0].rfind('/') + 1) + "-value"));
    input.stored.assign(columns->fields().begin(), columns->fields().end());
  }
  input.make_source = [address = paths[0], topics = flags.topics, until_end = flags.until_end](const auto& type,
                                                                                               const auto& spelling) {
    return topic_source(address, topics, type, spelling, until_end);
  };
  return query::infer_table(input);
}

void add_tables(query::Session& session, const SqlFlags& flags) {
  std::map<std::string, std::vector<std::string>> paths;
  for (const std::string& table : flags.tables) {
    const std::size_t equals = table.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == table.size())
      throw weir::UsageError{"--table: write NAME=PATH, such as orders=orders.csv."};
    paths[table.substr(0, equals)].push_back(table.substr(equals + 1));
  }
  bool has_time = false;
  std::vector<std::string> columns;
  for (const auto& [name, its_paths] : paths) {
    const query::GivenTable table = table_of(name, its_paths, flags);
    session.add_table(table);
    has_time = has_time || !table.time.empty();
    for (const auto& field : table.fields) columns.push_back(field.name);
  }
  if (!flags.time.empty() && !has_time)
    throw weir::UsageError{"--time: no table of --table has the column " + weir::detail::quote(flags.time) + '.' +
                           query::suggest(flags.time, columns)};
  if (flags.disorder && !has_time)
    throw weir::UsageError{"--disorder needs --time. A declared table has WATERMARK FOR instead."};
}

void run_sql(const SqlFlags& flags, const weir::Options& options) {
  if (!flags.statements.empty() && !flags.file.empty())
    throw weir::UsageError{"give --file or statements, and not both."};
  if (!flags.side_outputs.late.empty() && flags.side_outputs.late == flags.side_outputs.bad)
    throw weir::UsageError{"--late-output and --bad-output share a folder. Give each its own."};
  ScriptRunner runner{options, result_format(flags.format), flags.side_outputs};
  add_tables(runner.session(), flags);
  if (flags.simulate > 0 || flags.seed > 0)
    runner.simulate(script_of(flags), {.seeds = std::max<std::uint64_t>(flags.simulate, 1),
                                       .first_seed = std::max<std::uint64_t>(flags.seed, 1)});
  else if (flags.statements.empty() && flags.file.empty() && ::isatty(STDIN_FILENO) != 0) run_shell(runner);
  else runner.run(script_of(flags));
}

}  // namespace

int sql(int argc, const char* const* argv) {
  weir::detail::name_job_in_log("sql");
  SqlFlags flags;
  weir::CommandLine command_line{"weir sql", "Runs Flink SQL. With no script, and a terminal, it is a shell."};
  command_line.option("statements", &flags.statements, "The script itself, in quotes")
      .option("--file", &flags.file, "A script to run")
      .option("--table", &flags.tables, "NAME=PATH: a file, folder, topic or - as a table, with no DDL. May repeat")
      .option("--time", &flags.time, "The column that is the event time of those tables")
      .option("--disorder", &flags.disorder, "How far their rows may lag (default: any, if the input ends)")
      .option("--follow", &flags.follow, "Keep reading their files and folders as they grow")
      .option("--format", &flags.format, "table, json, csv or changelog (table on a terminal, else json)")
      .option("--simulate", &flags.simulate, "Write nothing, and check that so many seeds of faults change no row")
      .option("--seed", &flags.seed, "The first of those seeds. Alone, it replays that one")
      .option("--late-output", &flags.side_outputs.late, "A folder for the rows that any step drops as late")
      .option("--bad-output", &flags.side_outputs.bad,
              "A folder for bad rows and refused results, which otherwise fail the job");
  flags.topics.add_reading_flags_to(command_line);
  flags.spelling.add_to(command_line);
  return weir::detail::JobRunner::run(command_line, argc, argv, query::flags_not_given(),
                                      [&](const weir::Options& options) {
                                        // A job that a live run will go on with is planned as that one is.
                                        flags.until_end = options.until_end && !options.keep_open;
                                        run_sql(flags, options);
                                      });
}

}  // namespace cli
