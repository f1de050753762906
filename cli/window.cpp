#include <cmath>
#include <filesystem>
#include <set>
#include <thread>

#include "actors/src/graph.hpp"
#include "commands.hpp"
#include "io/src/paths.hpp"
#include "spelling_flags.hpp"
#include "window_topics.hpp"

namespace cli {
namespace {

struct Flags {
  std::vector<std::string> inputs;
  std::string time, key, value, window;
  weir::Duration disorder{0}, lateness{0};
  std::optional<weir::Duration> idle, max_future, advance_after;
  SpellingFlags spelling;
  bool changelog = false, follow = false;
  std::string output, late_output, bad_output;
  TopicFlags topics;
};

WindowChoice window_of(const Flags& flags) {
  const std::string_view text = flags.window;
  const auto kind = text.substr(0, text.find(':'));
  const auto lengths = text.substr(std::min(kind.size() + 1, text.size()));
  const auto slash = lengths.find('/');
  const bool sliding = kind == "sliding";
  const bool known_kind = sliding || kind == "tumbling" || kind == "session";
  const bool has_slide = slash != std::string_view::npos;
  if (!known_kind || lengths.empty() || has_slide != sliding) {
    throw weir::UsageError{"--window: \"" + weir::printable(text) +
                           "\" is not a window. Write tumbling:1h, sliding:1h/10m or session:30m."};
  }
  WindowChoice choice;
  if (sliding) choice.kind = WindowChoice::Kind::sliding;
  if (kind == "session") choice.kind = WindowChoice::Kind::session;
  try {
    choice.size = weir::parse_duration(lengths.substr(0, slash));
    choice.slide = sliding ? weir::parse_duration(lengths.substr(slash + 1)) : choice.size;
  } catch (const weir::UsageError& error) {
    throw weir::UsageError{std::string{"--window: "} + error.what()};
  }
  choice.lateness = flags.lateness;
  if (choice.kind != WindowChoice::Kind::session &&
      choice.size % std::chrono::days{1} + choice.slide % std::chrono::days{1} == weir::Duration::zero())
    choice.zone = flags.spelling.time_zone();
  return choice;
}

weir::TextFormat format_of(const Flags& flags) {
  if (flags.time.empty()) throw weir::UsageError{"--time: give the name of a column."};
  weir::TextFormat format = flags.spelling.format();
  format.null_is_empty_string = true;
  format.columns = {{"time", flags.time}, {"key", flags.key}, {"value", flags.value}, {"whole", ""}};
  // Late records, and those from the future, are set aside after parsing.
  if (!flags.late_output.empty() || (flags.max_future && !flags.bad_output.empty())) format.whole_row = "whole";
  return format;
}

/// A resumed job would read its own output, and rows of two kinds in one folder cannot be told apart.
void check_apart(const Flags& flags) {
  const auto canonical = [](const std::string& path) {
    if (weir::detail::is_remote(path)) return weir::detail::absolute_path(path) + '/';
    std::error_code ignored;
    return (std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored) / "").string();
  };
  std::set<std::string> outputs;
  for (const auto& output : {flags.output, flags.late_output, flags.bad_output}) {
    if (!output.empty() && !outputs.insert(canonical(output)).second)
      throw weir::UsageError{std::string{"two outputs share the "} + (is_topic(output) ? "topic " : "folder ") +
                             weir::printable(output) + ". Give each its own."};
  }
  for (const auto& input : flags.inputs) {
    for (const auto& output : {flags.output, flags.late_output, flags.bad_output}) {
      if (!input.empty() && !output.empty() && canonical(output).starts_with(canonical(input))) {
        throw weir::UsageError{"the output " + weir::printable(output) + " lies within the input " +
                               weir::printable(input) +
                               (is_topic(output) ? ". Write to another topic." : ". Write to another folder.")};
      }
    }
  }
}

/// One source for all the files, and one for each topic.
std::vector<weir::SourceStream<Row>> read_inputs(weir::Job& job, const Flags& flags, const RowTime& time) {
  std::vector<std::string> paths;
  std::vector<std::string> topics;
  for (const auto& input : flags.inputs) (is_topic(input) ? topics : paths).push_back(input);
  std::vector<weir::SourceStream<Row>> sources;
  if (!paths.empty()) {
    const auto files = weir::files<Row>(paths, format_of(flags));
    sources.push_back(job.read(flags.follow ? files.follow() : files, time).name("input"));
  }
  for (const auto& topic : topics) {
    const auto name = sources.empty() ? "input" : "input " + std::to_string(sources.size() + 1);
    const auto source =
        topic_source(topic, flags.topics, weir::detail::record_type<Row>(), format_of(flags), /*until_end=*/false);
    sources.push_back(job.read(weir::detail::BuiltInSourceOf<Row>{source}, time).name(name));
  }
  return sources;
}

/// Returns the sinks that can reject a record.
std::vector<TopicOutput> write_outputs(const Results& results, const Flags& flags) {
  std::vector<TopicOutput> topics;
  if (is_topic(flags.output))
    topics.push_back(
        write_topic(results.map(&with_its_key).name("keyed results"), flags.output, flags.topics, "output"));
  else results.write(flags.output.empty() ? weir::print() : weir::directory(flags.output)).name("output");

  if (is_topic(flags.late_output)) {
    const auto line_of = [keyed = !flags.key.empty()](const Row& row) {
      return KeyedLine{keyed ? std::optional{row.key} : std::nullopt, row.whole};
    };
    topics.push_back(
        write_topic(results.late().map(line_of).name("late rows"), flags.late_output, flags.topics, "late output"));
  } else if (!flags.late_output.empty()) {
    results.late().map(&Row::whole).name("late rows").write(weir::directory(flags.late_output)).name("late output");
  }
  return topics;
}

/// Parsing files takes half of the cores, and fewer instances have less to shuffle.
std::optional<std::uint32_t> window_parallelism(const Flags& flags, const weir::Options& options) {
  if (flags.key.empty()) return 1;
  const bool alone = options.coordinator.empty() && options.join.empty();
  if (options.parallelism > 0 || !alone || std::ranges::any_of(flags.inputs, is_topic)) return std::nullopt;
  return std::clamp((options.threads > 0 ? options.threads : std::thread::hardware_concurrency()) / 2, 1U, 8U);
}

weir::Job job_of(const Flags& flags, const weir::Options& options) {
  if (is_topic(flags.bad_output)) throw weir::UsageError{"--bad-output: give a folder, not a topic."};
  check_apart(flags);
  const auto choice = window_of(flags);
  auto time = weir::event_time(&Row::time).disorder(flags.disorder);
  if (flags.idle) time = time.idle_after(*flags.idle);
  if (flags.max_future) time = time.max_future(*flags.max_future);
  if (flags.advance_after) time = time.advance_after(*flags.advance_after);

  weir::Job job{"window"};
  weir::detail::Access::graph(job)->language = weir::detail::Language::window_command;
  const auto sources = read_inputs(job, flags, time);
  weir::Stream<Row> rows = sources.front();
  for (const auto& source : std::span{sources}.subspan(1)) rows = rows.union_with(source);
  const FormatResult format{.keyed = !flags.key.empty(), .valued = !flags.value.empty(), .changelog = flags.changelog};
  const auto windows = flags.changelog || !choice.zone.empty() ? general_windows : fast_windows;
  const auto results = windows(rows, choice, format).name("window");
  results.describe("time " + flags.time + ", key " + (flags.key.empty() ? "none" : flags.key) + ", value " +
                   (flags.value.empty() ? "none" : flags.value));
  if (const auto instances = window_parallelism(flags, options)) results.parallelism(*instances);

  const auto topic_outputs = write_outputs(results, flags);
  if (!flags.bad_output.empty()) {
    auto rejected = sources.front().rejected();
    for (const auto& source : std::span{sources}.subspan(1)) rejected = rejected.union_with(source.rejected());
    for (const auto& topic : topic_outputs) rejected = rejected.union_with(topic.rejected());
    rejected.write(weir::directory(flags.bad_output)).name("bad output");
  }
  return job;
}

}  // namespace

void FormatResult::operator()(const Statistics::Accumulator& total,
                              weir::WindowContext<std::string, weir::Json>& context) const {
  std::string line;
  line.reserve(160);
  const auto field = [&](std::string_view name, const auto& value) {
    line.append(line.empty() ? "{\"" : ",\"").append(name).append("\":");
    weir::append_json(line, value);
  };
  if (keyed) field("key", context.key());
  field("start", context.window().start);
  field("end", context.window().end);
  field("count", total.count);
  if (valued) {
    const auto if_any = [&](ExactNumber number) { return total.values > 0 ? std::optional{number} : std::nullopt; };
    field("sum", if_any(Statistics::sum_of(total)));
    field("min", if_any(total.min));
    field("max", if_any(total.max));
  }
  if (changelog) field("diff", context.firing() == weir::Firing::retraction ? -1 : 1);
  line += '}';
  context.emit({std::move(line)});
}

int window(int argc, const char* const* argv) {
  Flags flags;
  weir::CommandLine command_line{"weir window", "Counts records, and sums a value, by key in windows of event time."};
  command_line
      .required("--input", &flags.inputs,
                "CSV, JSON lines, Parquet or Avro: a file, folder or pipe, -, or kafka://HOST:PORT/TOPIC. May repeat")
      .required("--time", &flags.time, "The column with each record's time, or several, as in Date,Time")
      .required("--window", &flags.window, "tumbling:1h, sliding:1h/10m or session:30m")
      .option("--key", &flags.key, "The column to group by")
      .option("--value", &flags.value, "The column for sum, min and max")
      .option("--disorder", &flags.disorder, "How far a record may lag those before it (0s)")
      .option("--lateness", &flags.lateness, "How long a fired window takes updates (0s)")
      .option("--changelog", &flags.changelog, "Add \"diff\", and retract what an update replaces")
      .option("--idle", &flags.idle, "A silent input stops holding windows open after this")
      .option("--advance-after", &flags.advance_after, "Event time follows the clock after this much silence")
      .option("--max-future", &flags.max_future, "A record further ahead of the clock is a bad row")
      .option("--follow", &flags.follow, "Keep reading files and folders as they grow")
      .option("--output", &flags.output, "A folder or topic for the results (default: standard output)")
      .option("--late-output", &flags.late_output, "A folder or topic for late records")
      .option("--bad-output", &flags.bad_output,
              "A folder for bad rows and refused results, which otherwise fail the job")
      .option("--kafka-at-least-once", &flags.topics.at_least_once, "Write to topics at once, not at checkpoints");
  flags.topics.add_reading_flags_to(command_line);
  flags.spelling.add_to(command_line);
  return command_line.run(argc, argv, [&](const weir::Options& options) { return job_of(flags, options); });
}

}  // namespace cli
