#include <fmt/format.h>

#include "commands.hpp"
#include "io/src/paths.hpp"
#include "weir/error.hpp"
#include "weir/remote_job.hpp"
#include "weir/run.hpp"

namespace cli {
namespace {

constexpr auto address_help = "The job's --http address";

weir::RemoteJob job_at(const std::string& address) {
  const char* token = std::getenv("WEIR_TOKEN");
  return weir::RemoteJob{address, token != nullptr ? token : ""};
}

}  // namespace

int why(int argc, const char* const* argv) {
  std::string address;
  return weir::CommandLine{"weir why", "Says what holds a job back or loses its records, and what to do."}
      .required("address", &address, address_help)
      .run_tool(argc, argv, [&] {
        const auto diagnosis = job_at(address).diagnosis();
        for (const auto& finding : diagnosis.findings) {
          fmt::print("{}\n  Evidence: {}\n  Remedy:   {}\n\n", weir::printable(finding.summary),
                     weir::printable(finding.evidence), weir::printable(finding.remedy));
        }
        if (diagnosis.findings.empty()) fmt::print("Nothing is wrong.\n");
        for (const auto& line : diagnosis.outlook) fmt::print("{}\n", weir::printable(line));
      });
}

int savepoint(int argc, const char* const* argv) {
  std::string address;
  std::string folder;
  bool then_stop = false;
  return weir::CommandLine{"weir savepoint", "Saves a job's state, and prints the path that --restore takes."}
      .required("address", &address, address_help)
      .required("folder", &folder, "Where to put it, on the job's machine")
      .option("--stop", &then_stop, "Stop the job at the savepoint")
      .run_tool(argc, argv, [&] {
        // The job has another working folder.
        const auto path = weir::detail::absolute_path(folder);
        fmt::print("{}\n", then_stop ? job_at(address).stop_with_savepoint(path) : job_at(address).savepoint(path));
      });
}

int stop(int argc, const char* const* argv) {
  std::string address;
  bool drain = false;
  return weir::CommandLine{"weir stop", "Commits a job's output and ends it. Open windows stay in its checkpoint."}
      .required("address", &address, address_help)
      .option("--drain", &drain, "Fire the open windows first; the job cannot go on afterwards")
      .run_tool(argc, argv,
                [&] { job_at(address).stop(drain ? weir::StopMode::drain : weir::StopMode::keep_windows); });
}

}  // namespace cli
