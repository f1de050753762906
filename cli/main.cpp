#include <fmt/format.h>

#include <array>

#include "commands.hpp"
#include "weir/error.hpp"
#include "weir/run.hpp"

namespace {

struct Command {
  std::string_view name;
  std::string_view summary;
  int (*run)(int argc, const char* const* argv);
};

constexpr std::array commands{
#ifdef WEIR_WITH_QUERY
    Command{"sql", "Run Flink SQL, as a script or in a shell", cli::sql},
#endif
    Command{"window", "Count and sum records in windows of event time", cli::window},
    Command{"top", "Show a running job's actors", cli::top},
    Command{"why", "Say why a running job behaves as it does", cli::why},
    Command{"savepoint", "Save a running job's state", cli::savepoint},
    Command{"stop", "Stop a running job cleanly", cli::stop},
    Command{"inspect", "Check and describe a checkpoint or savepoint", cli::inspect},
};

void print_usage(std::FILE* out) {
  fmt::print(out, "Usage: weir COMMAND [OPTIONS]\n\n");
  for (const auto& command : commands) fmt::print(out, "  {:<12}{}\n", command.name, command.summary);
  fmt::print(out, "\nweir COMMAND --help lists a command's options, and weir --version gives the version.\n");
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view word = argc > 1 ? argv[1] : "";
  for (const auto& command : commands) {
    if (command.name == word) return command.run(argc - 1, argv + 1);
  }
  if (word == "--version") {
    fmt::print("weir {}\n", weir::version());
    return 0;
  }
  const bool asked = word == "--help" || word == "-h" || word == "help";
  if (!asked && !word.empty()) fmt::print(stderr, "weir: error: \"{}\" is not a command.\n", weir::printable(word));
  print_usage(asked ? stdout : stderr);
  return asked ? 0 : 2;
}
