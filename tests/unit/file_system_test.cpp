#include "io/src/any_file_system.hpp"
#include "support.hpp"
#include "temporary_folder.hpp"
#include "testing/src/memory_file_system.hpp"

namespace file_system_test {

using weir::detail::FileReader;
using weir::detail::FileSystem;
using Kind = weir::detail::FileStatus::Kind;

std::string range_of(FileReader& file, std::uint64_t offset, std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(file.read_at(offset, bytes));
  return bytes;
}

void check_status(FileSystem& files, const std::string& folder) {
  REQUIRE(files.publish(folder + "/three", "abc"));
  CHECK(files.status(folder + "/three").kind == Kind::file);
  CHECK(files.status(folder + "/three").size == 3);
  CHECK(files.status(folder).kind == Kind::folder);
  CHECK(files.status(folder + "/thr").kind == Kind::missing);
  CHECK(files.status(folder + "/thr").why_missing == std::errc::no_such_file_or_directory);
  CHECK_FALSE(files.open(folder + "/thr"));
}

void check_ranges(FileSystem& files, const std::string& path, std::size_t size) {
  CAPTURE(size);
  // The period is a prime, so that bytes from a wrong offset differ.
  std::string bytes(size, '\0');
  for (std::size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>(i % 251);
  REQUIRE(files.publish(path, bytes));
  const auto file = files.open(path);
  CHECK(file->size() == size);
  CHECK(files.status(path).size == size);
  CHECK(range_of(*file, size, 10).empty());
  CHECK(range_of(*file, size + 1000, 10).empty());
  Random random{size};
  for (int i = 0; i < 8; ++i) {
    const auto offset = random.between(0, std::ssize(bytes));
    const auto count = random.between(0, std::ssize(bytes));
    CHECK((range_of(*file, offset, count) == bytes.substr(offset, count)));
  }
  // Reading ranges has not moved the place from which `read` goes on.
  CHECK((read_all(*file) == bytes));
}

void check_sizes_and_ranges(FileSystem& files, const std::string& folder, const std::vector<std::size_t>& sizes) {
  check_status(files, folder);
  for (const auto size : sizes) check_ranges(files, folder + '/' + std::to_string(size), size);
}

void check_growth_and_replacement(FileSystem& files, const std::string& folder) {
  const auto writer = files.create(folder + "/log");
  const auto reader = files.open(folder + "/log");
  writer->append("old");
  CHECK(reader->size() == 3);
  files.rename(folder + "/log", folder + "/log.1");
  CHECK(files.status(folder + "/log.1").identity == reader->status().identity);
  files.publish(folder + "/log", "newer");
  CHECK(files.status(folder + "/log").identity != reader->status().identity);
  CHECK(range_of(*reader, 0, 10) == "old");
}

TEST_CASE("the local file system gives sizes and ranges") {
  const TemporaryFolder folder;
  check_sizes_and_ranges(*weir::detail::any_file_system(), folder.path, {0, 1, 100'000});
  check_growth_and_replacement(*weir::detail::any_file_system(), folder.path);
}

TEST_CASE("the file system in memory gives sizes and ranges") {
  weir::detail::MemoryFileSystem files;
  check_sizes_and_ranges(files, "/data", {0, 1, 100'000});
  check_growth_and_replacement(files, "/data");
}

// tests/servers/test_s3.py runs this against its server.
TEST_CASE("S3 gives sizes and ranges" * doctest::skip()) {
  const char* const folder = std::getenv("WEIR_TEST_S3_FOLDER");
  REQUIRE(folder != nullptr);
  const auto files = weir::detail::any_file_system();
  constexpr std::size_t one_request = 4 << 20;
  check_sizes_and_ranges(*files, folder, {0, 1, one_request, 2 * one_request + 1});

  const auto path = folder + ('/' + std::to_string(2 * one_request + 1));
  const auto reader = files->open(path);
  files->create(path)->finish();
  CHECK_FAILS_WITH(range_of(*reader, one_request, 1), "was removed or replaced while it was read");
}

}  // namespace file_system_test
