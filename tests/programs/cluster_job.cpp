// For test_cluster.py: one source, on the coordinator, deals kilobyte records to a sink on each of two nodes.
#include <filesystem>
#include <thread>
#include <weir/weir.hpp>
using namespace std::chrono_literals;

namespace {

struct Undescribed {
  std::uint64_t number = 0;
};

std::string kilobyte(std::uint64_t number) { return std::to_string(number).append(1024, 'x'); }

}  // namespace

int main(int argc, char** argv) {
  std::string hold_file;
  std::string records = "text";
  const auto slowly = [&hold_file](const std::string& text) {
    if (hold_file.empty() || text.find("1x") == std::string::npos) return;
    do std::this_thread::sleep_for(50us);
    while (std::filesystem::exists(hold_file));
  };
  const auto build = [&] {
    weir::Job job{"cluster_job"};
    if (records == "text") {
      job.read(weir::generate(std::uint64_t{1} << 40, kilobyte))
          .name("source")
          .parallelism(1)
          .for_each(slowly)
          .name("sink")
          .parallelism(2);
    } else {
      job.read(weir::generate(1000, [](std::uint64_t number) { return Undescribed{number}; }))
          .name("source")
          .parallelism(1)
          .for_each([](const Undescribed&) {})
          .name("sink")
          .parallelism(2);
    }
    return job;
  };
  return weir::CommandLine{"cluster_job", "A job for the tests of several nodes."}
      .option("--hold", &hold_file, "Makes this node's sink slow, and blocks it while this file exists")
      .option("--records", &records, "text or undescribed")
      .run(argc, argv, build, {.threads = 3, .batch_size = 256});
}
