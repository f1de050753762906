#include <filesystem>
#include <fstream>

#include "core/src/process_memory.hpp"
#include "state/src/memory_pool.hpp"
#include "support.hpp"
#include "temporary_folder.hpp"

namespace memory_test {

using namespace weir::detail;

constexpr std::size_t mebibyte = 1 << 20;

TEST_CASE("the control group's limit is the lowest on the way to the root, in either version") {
  const TemporaryFolder folder;
  const auto put = [&](const std::string& name, const std::string& text) {
    const std::filesystem::path path = folder.path + '/' + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream{path} << text << '\n';
  };
  const auto limit = [&] { return control_group_memory(folder.path + "/groups", folder.path); };
  CHECK_FALSE(limit());
  put("groups", "0::/slice/job");
  put("slice/job/memory.max", "max");
  CHECK_FALSE(limit());
  put("slice/memory.max", "5000");
  put("memory.max", "9000");
  CHECK(limit() == 5000);

  put("groups", "5:cpu,cpuacct:/slice\n4:memory:/docker/abc");
  put("memory/memory.limit_in_bytes", "9223372036854771712");
  CHECK_FALSE(limit());
  put("memory/memory.limit_in_bytes", "7000");
  CHECK(limit() == 7000);
}

TEST_CASE("past the pool's limit those above their share evict, and are woken if they are idle") {
  MemoryPool pool{{.tables = 100 * mebibyte}};
  int wakes = 0;
  MemoryPool::Account idle{pool, [&] { ++wakes; }};
  MemoryPool::Account busy{pool, [] {}};
  CHECK(idle.report(90 * mebibyte) == 0);
  CHECK(busy.report(5 * mebibyte) == 0);
  CHECK(wakes == 0);
  CHECK(busy.report(20 * mebibyte) == 0);
  CHECK(busy.report(21 * mebibyte) == 0);
  CHECK(wakes == 1);
  CHECK(idle.report(90 * mebibyte) > 0);
  CHECK(idle.report(79 * mebibyte) == 0);
}

TEST_CASE("a process that is over its cap takes the excess from state, and slows its sources") {
  MemoryPool pool{{.tables = 800 * mebibyte, .resident = mebibyte}};
  MemoryPool::Account account{pool, [] {}};
  REQUIRE(account.report(101 * mebibyte) == 0);
  pool.watch(0);
  CHECK(pool.pressed());
  CHECK(account.take_wanted_estimate() == Estimate::exact);
  CHECK(account.report(101 * mebibyte) > 0);
}

}  // namespace memory_test
