#include <doctest/doctest.h>

#include <weir/weir.hpp>

namespace command_line_test {

TEST_CASE("a program's own flag wins over one that release 1.0 lacked") {
  const auto build = [] {
    weir::Job job{"own flag"};
    job.read(weir::records<int>({1})).for_each([](int) {});
    return job;
  };
  for (const char* flag : {"--memory", "--dry-run", "--until-end", "--keep-open", "--drop-state", "--seek",
                           "--failed-output", "--log-format", "--etcd-user", "--etcd-password"}) {
    CAPTURE(flag);
    std::string own;
    std::uint64_t read = 0;
    const std::array argv{"program", flag, "its own"};
    const auto then = [&](const weir::JobMetrics& job) { read = job.records().in; };
    weir::CommandLine command_line{"program", ""};
    CHECK(command_line.option(flag, &own, "Its own").run(argv.size(), argv.data(), build, {}, then) == 0);
    CHECK(own == "its own");
    CHECK(read == 1);
  }
}

}  // namespace command_line_test
