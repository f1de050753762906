#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "console.hpp"
#include "core/src/log.hpp"
#include "core/src/secrets.hpp"
#include "json_log.hpp"
#include "weir/error.hpp"
#include "weir/job.hpp"
#include "weir/run.hpp"

namespace weir {
namespace {

template <class T>
T parse_number(std::string_view text) {
  T number{};
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, number) != std::from_chars_result{end, {}}) {
    throw UsageError{detail::quote(text) +
                     (std::integral<T> ? " is not a whole number in range, such as 4." : " is not a number.")};
  }
  return number;
}

std::uint64_t parse_size(const std::string& text) {
  try {
    std::string bytes = text;
    CLI::AsSizeValue{true}(bytes);
    return parse_number<std::uint64_t>(bytes);
  } catch (const std::runtime_error&) {
    throw UsageError{detail::quote(text) + " is not a size. Write a whole number and a unit, like 256MiB or 2GiB."};
  }
}

LogLevel parse_level(const std::string& text) {
  const std::array<std::string_view, 5> names{"debug", "info", "warning", "error", "off"};
  const auto* const found = std::ranges::find(names, text);
  if (found == names.end())
    throw UsageError{detail::quote(text) + " is not a level. Use debug, info, warning, error or off."};
  return static_cast<LogLevel>(found - names.begin());
}

void set_log_format(const std::string& name) {
  if (name != "text" && name != "json") throw UsageError{detail::quote(name) + " is not a format. Use text or json."};
  if (name == "json") detail::set_log_handler(detail::log_as_json);
}

/// TOML, with each `${env:NAME}` in a value filled in.
class ConfigWithEnvironment final : public CLI::ConfigTOML {
public:
  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override {
    auto items = CLI::ConfigTOML::from_config(input);
    for (CLI::ConfigItem& item : items) {
      try {
        for (std::string& value : item.inputs) value = detail::with_environment(value);
      } catch (const UsageError& error) {
        throw UsageError{fmt::format("{} in the --config file: {}", detail::quote(item.name), error.what())};
      }
    }
    return items;
  }
};

}  // namespace

struct CommandLine::Parser {
  Parser(const std::string& program, const std::string& summary) : app{summary, program} {
    app.get_formatter()->column_width(36);
  }

  CLI::Option* add(const std::string& name, const std::string& kind, const std::string& help,
                   std::function<void(const std::string&)> store) {
    const auto store_all = [name, store = std::move(store)](const CLI::results_t& values) {
      try {
        for (const auto& value : values) store(value);
      } catch (const UsageError& error) {
        throw UsageError{name + ": " + error.what()};
      }
      return true;
    };
    return app.add_option(name, store_all, help)->type_name(kind)->group(group);
  }

  template <class T>
  CLI::Option* add(const std::string& name, T* target, const std::string& help) {
    if constexpr (std::same_as<T, bool>) {
      return app
          .add_flag_callback(
              name, [target] { *target = true; }, help)
          ->group(group);
    } else if constexpr (std::same_as<T, std::string>) {
      return add(name, "TEXT", help, [target](const std::string& text) { *target = text; });
    } else if constexpr (std::same_as<T, std::vector<std::string>>) {
      return add(name, "TEXT", help, [target](const std::string& text) { target->push_back(text); })
          ->expected(1, -1)
          ->allow_extra_args()
          ->take_all();
    } else if constexpr (std::is_arithmetic_v<T>) {
      return add(name, "N", help, [target](const std::string& text) { *target = parse_number<T>(text); });
    } else {
      return add(name, "TIME", help, [target](const std::string& text) { *target = parse_duration(text); });
    }
  }

  /// For a flag that release 1.0 lacked, so that a program may have its own.
  CLI::Option* add_unless_taken(const std::string& name, auto* target, const std::string& help) {
    return is_taken(name) ? nullptr : add(name, target, help)->allow_extra_args(false);
  }

  bool is_taken(const std::string& name) const { return app.get_option_no_throw(name) != nullptr; }

  /// In Options zero stands for the default, which here is had by leaving the flag out.
  void add_count(const std::string& name, std::uint32_t* target, const std::string& help) {
    add(name, "N", help, [target](const std::string& text) {
      *target = parse_number<std::uint32_t>(text);
      if (*target == 0) throw UsageError{"it must be at least 1. Leave the flag out for the default."};
    });
  }

  void add_memory_flags(Options& options) {
    const auto* state =
        add("--state-memory", "SIZE", "Memory for state, beyond which it spills (1GiB, or what --memory leaves)",
            [&](const std::string& text) { options.state_memory = parse_size(text); });
    // Release 1.0 had no such flag, so a program may have its own.
    if (is_taken("--memory")) return;
    add("--memory", "SIZE", "Cap on the process's memory (default: the control group's limit)",
        [&options, state](const std::string& text) {
          options.memory = parse_size(text);
          if (options.memory < 1 << 20)
            throw UsageError{detail::quote(text) + " is less than 1MiB. Is its unit missing?"};
          if (state->count() == 0 && options.state_memory == Options{}.state_memory)
            options.state_memory = std::max(options.state_memory, options.memory);
        });
  }

  void add_job_flags(Options& options) {
    group = "Running";
    add_count("--parallelism", &options.parallelism, "Instances per operator (default: one per thread)");
    add_count("--threads", &options.threads, "Scheduler threads (default: one per core)");
    add("--batch-size", &options.batch_size, "Most records in a batch (4096)");
    add("--credits", &options.credits, "Batches under way per channel (4)");
    add("--rate", &options.rate, "Most records read per second");
    add_unless_taken("--until-end", &options.until_end, "Read only up to the present end");
    add_unless_taken("--keep-open", &options.keep_open, "Stop there with windows open, for a live run to go on");
    add_unless_taken("--failed-output", &options.failed_output, "A folder for records on which a function throws");
    add_unless_taken("--repeatable", &options.repeatable,
                     "Commit the same rows on every run, however the inputs interleave");
    add_memory_flags(options);
    add("--state-dir", &options.state_dir, "Where state spills (default: the temporary folder)");
    add("--http", &options.http, "HOST:PORT for the page, metrics and control");
    add("--http-token", &options.http_token, "What it takes to stop, save, or see rows beyond loopback")
        ->envname("WEIR_TOKEN");
    if (!is_taken("--log-format"))
      add("--log-format", "FORMAT", "text or json (text)", set_log_format)->trigger_on_parse();
    add("--log-level", "LEVEL", "debug, info, warning, error or off (info)",
        [](const std::string& text) { set_log_level(parse_level(text)); });
    app.set_config("--config", "", "A TOML file with any of these flags, as name = value. May repeat")
        ->group(group)
        ->take_all();
    app.config_formatter(std::make_shared<ConfigWithEnvironment>());
    app.allow_config_extras(CLI::config_extras_mode::error);
    group = "Checkpoints";
    add("--checkpoint-dir", &options.checkpoint_dir, "Take checkpoints here; a rerun resumes from the newest");
    add("--checkpoint-interval", &options.checkpoint_interval, "How often to checkpoint and commit output (5s)");
    add("--checkpoint-timeout", &options.checkpoint_timeout, "When a checkpoint is given up (10m)");
    add("--checkpoint-pause", &options.checkpoint_pause, "Least time between checkpoints (0s)");
    add("--checkpoints-in-flight", &options.checkpoints_in_flight, "Most checkpoints under way (1)");
    add("--checkpoints-kept", &options.checkpoints_kept, "How many are kept (1)");
    add("--unaligned-after", &options.unaligned_after, "When barriers start to overtake data (1s)");
    add("--restore", &options.restore, "Start from this savepoint");
    add("--allow-dropped-state", &options.allow_dropped_state,
        "Discard saved state that the job no longer has a place for");
    add_unless_taken("--dry-run", &options.dry_run, "Only show what a start would do with the saved state");
    add_unless_taken("--drop-state", &options.drop_state, "OPERATOR[/STATE]: discard that state, once. May repeat");
    add_unless_taken("--seek", &options.seek, "SPLIT=POSITION: go on from there, once. May repeat");
    add("--max-restarts", &options.max_restarts, "Restarts in a row after transient faults (10)");
    group = "Nodes";
    add("--coordinator", &options.coordinator, "HOST:PORT at which this node coordinates others");
    add("--nodes", &options.nodes, "How many nodes to wait for, this one included (1)");
    add("--join", &options.join, "HOST:PORT of the coordinator to work for. May repeat");
    add("--listen", &options.listen, "HOST:PORT at which other workers reach this one");
    add("--etcd", &options.etcd, "Stand by until etcd elects this coordinator: HOST:PORT[,HOST:PORT...]");
    add_unless_taken("--etcd-user", &options.etcd_user, "The login to etcd");
    if (auto* password = add_unless_taken("--etcd-password", &options.etcd_password, "Its password"))
      password->envname("WEIR_ETCD_PASSWORD");
    add("--failure-timeout", &options.failure_timeout, "How long a node may be silent (3s)");
    add("--tls-cert", &options.tls_cert, "This node's certificate");
    add("--tls-key", &options.tls_key, "Its key");
    add("--tls-ca", &options.tls_ca, "The certificate that signs every node's");
    add("--insecure", &options.insecure, "Go beyond loopback without TLS");
  }

  /// CLI11 would report a missing flag first, though a mistyped one is the likelier cause.
  std::string explain(const CLI::ParseError& error) const {
    if (dynamic_cast<const CLI::ConfigError*>(&error) != nullptr) {
      const std::string_view message = error.what();
      return fmt::format("the --config file has {}, which is not a flag",
                         detail::quote(message.substr(message.rfind(' ') + 1)));
    }
    const auto unknown = app.remaining();
    if (unknown.empty()) return printable(error.what());
    return fmt::format("{} {}", detail::quote(unknown.front()),
                       unknown.front().starts_with('-') ? "is not a flag" : "was not expected");
  }

  CLI::App app;
  std::string group = "Options";
};

CommandLine::CommandLine(const std::string& program, const std::string& summary)
    : parser_{std::make_unique<Parser>(program, summary)} {}
CommandLine::~CommandLine() = default;

CommandLine& CommandLine::option(const std::string& name, Target target, const std::string& help) {
  std::visit([&](auto* typed) { parser_->add(name, typed, help); }, target);
  return *this;
}

CommandLine& CommandLine::required(const std::string& name, Target target, const std::string& help) {
  std::visit([&](auto* typed) { parser_->add(name, typed, help)->required(); }, target);
  return *this;
}

int CommandLine::run_tool(int argc, const char* const* argv, const std::function<void()>& action) {
  const auto fail = [](int status, std::string_view message) {
    detail::log_fatal(message, /*about_job=*/status == 1 && !detail::job_in_log().empty());
    return status;
  };
  try {
    parser_->app.parse(argc, argv);
    action();
    return 0;
  } catch (const CLI::Success& help) {
    return parser_->app.exit(help);
  } catch (const CLI::ParseError& error) {
    return fail(2, fmt::format("{}. See {} --help.", parser_->explain(error), parser_->app.get_name()));
  } catch (const UsageError& error) {
    return fail(2, error.what());
  } catch (const std::exception& error) {
    return fail(1, error.what());
  }
}

int CommandLine::run(int argc, const char* const* argv, const std::function<Job()>& build, Options defaults,
                     const std::function<void(const JobMetrics&)>& then) {
  return run(
      argc, argv, [&](const Options&) { return build(); }, std::move(defaults), then);
}

int CommandLine::run(int argc, const char* const* argv, const std::function<Job(const Options&)>& build,
                     Options defaults, const std::function<void(const JobMetrics&)>& then) {
  parser_->add_job_flags(defaults);
  return run_tool(argc, argv, [&] {
    const auto metrics = detail::run_on_console(build(defaults), defaults);
    if (then) then(metrics);
  });
}

int detail::JobRunner::run(CommandLine& command_line, int argc, const char* const* argv, Options defaults,
                           const std::function<void(const Options&)>& action) {
  command_line.parser_->add_job_flags(defaults);
  for (CLI::Option* option : command_line.parser_->app.get_options()) option->allow_extra_args(false);
  return command_line.run_tool(argc, argv, [&] { action(defaults); });
}

Options detail::JobRunner::parse(std::vector<std::string> flags, Options defaults) {
  CommandLine::Parser parser{"", ""};
  parser.app.set_help_flag();
  parser.add_job_flags(defaults);
  // CLI11 takes them from the back.
  std::ranges::reverse(flags);
  try {
    parser.app.parse(flags);
  } catch (const CLI::ParseError& error) {
    throw UsageError{parser.explain(error) + '.'};
  }
  return defaults;
}

std::vector<std::string> detail::JobRunner::flag_names() {
  Options options;
  CommandLine::Parser parser{"", ""};
  parser.app.set_help_flag();
  parser.add_job_flags(options);
  std::vector<std::string> names;
  for (const CLI::Option* option : parser.app.get_options()) names.push_back(option->get_name());
  return names;
}

int run(const Job& job, int argc, const char* const* argv, Options defaults) {
  return CommandLine{argc > 0 ? argv[0] : job.name(), "The Weir job " + job.name() + '.'}.run(
      argc, argv, [&] { return job; }, std::move(defaults));
}

}  // namespace weir
