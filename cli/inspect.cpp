#include "weir/inspect.hpp"

#include <fmt/format.h>

#include "commands.hpp"
#include "libruntime/src/state_dump.hpp"
#include "weir/error.hpp"
#include "weir/run.hpp"
#include "weir/text_format.hpp"

namespace cli {
namespace {

using weir::printable;

std::string watermark_text(std::optional<weir::Timestamp> watermark) {
  return watermark ? ", watermark " + weir::format_time(*watermark) : "";
}

void print(const weir::SavedJob& job) {
  fmt::print("{} {} of job \"{}\", epoch {}, taken {}, format {}{}{}\n", job.savepoint ? "Savepoint" : "Checkpoint",
             job.id.number, printable(job.name), job.id.epoch, weir::format_time(job.taken), job.format_version,
             job.unaligned ? ", unaligned" : "", job.finished ? ", finished" : "");
  for (const auto& op : job.operators) {
    fmt::print("\n{} ({}): {} instance(s), {} in, {} out, {} bytes in files{}\n", printable(op.name),
               printable(op.description), op.parallelism, op.records.in, op.records.out, op.file_bytes,
               watermark_text(op.watermark));
    for (const auto& state : op.states)
      fmt::print("  state {}: {}\n", printable(state.name),
                 state.items ? fmt::format("{} item(s)", *state.items) : state.type);
    for (const auto& split : op.splits)
      fmt::print("  split {}: {} read{}{}{}\n", printable(split.name), split.records, watermark_text(split.watermark),
                 split.ended ? ", ended" : "", split.position.empty() ? "" : ", position " + split.position);
  }
  fmt::print("\nEvery file is whole.\n");
}

}  // namespace

int inspect(int argc, const char* const* argv) {
  std::string path;
  std::string dumped;
  std::vector<std::string> keys;
  bool json = false;
  return weir::CommandLine{"weir inspect",
                           "Checks every file of a savepoint, or of a folder's newest checkpoint, and describes it."}
      .required("path", &path, "The savepoint or checkpoint folder")
      .option("--json", &json, "Print JSON")
      .option("--dump", &dumped, "Print this operator's keyed state, as JSON lines")
      .option("--key", &keys, "With --dump: only this key. May repeat")
      .run_tool(argc, argv, [&] {
        if (!dumped.empty())
          return weir::detail::dump_state(path, dumped, keys, [](std::string_view line) { fmt::print("{}\n", line); });
        if (!keys.empty()) throw weir::UsageError{"--key needs --dump OPERATOR."};
        if (json) fmt::print("{}\n", weir::to_json(weir::inspect(path)));
        else print(weir::inspect(path));
      });
}

}  // namespace cli
