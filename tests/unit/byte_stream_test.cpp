#include "io/src/byte_stream.hpp"

#include <sys/stat.h>

#include <fstream>

#include "io/src/growing_file.hpp"
#include "support.hpp"
#include "temporary_folder.hpp"
#include "testing/src/memory_file_system.hpp"

namespace byte_stream_test {

using weir::detail::AtEndOfFile;

std::string next_bytes(weir::detail::ByteStream& stream, std::size_t most) {
  std::string bytes(most, '\0');
  bytes.resize(stream.read(bytes));
  return bytes;
}

TEST_CASE("a file's stream skips, counts what is left, and ends") {
  weir::detail::MemoryFileSystem files;
  files.publish("/in", "abcdef");
  const auto stream = open_stream(files, "/in", AtEndOfFile::end);
  CHECK(next_bytes(*stream, 2) == "ab");
  CHECK(stream->skip(1));
  CHECK(stream->bytes_left() == 3);
  CHECK(next_bytes(*stream, 9) == "def");
  CHECK(next_bytes(*stream, 9).empty());
  CHECK(stream->ended());
  CHECK_FALSE(open_stream(files, "/in", AtEndOfFile::end)->skip(7));
  CHECK_FAILS_WITH(open_stream(files, "/other", AtEndOfFile::end), "No such file");
}

TEST_CASE("a followed file pauses at its end, and fails if it is cut short") {
  const TemporaryFolder folder;
  const auto path = folder.path + "/log";
  const auto files = weir::detail::local_file_system();
  const auto writer = files->create(path);
  const auto stream = open_stream(*files, path, AtEndOfFile::follow);
  CHECK(next_bytes(*stream, 9).empty());
  CHECK_FALSE(stream->ended());
  writer->append("more");
  CHECK(next_bytes(*stream, 9) == "more");
  files->create(path);
  CHECK_FAILS_WITH(next_bytes(*stream, 9), "the file was cut short");
}

TEST_CASE("a growing file gives nothing more once it has been emptied and filled past what was read") {
  const TemporaryFolder folder;
  const auto path = folder.path + "/log";
  const auto files = weir::detail::local_file_system();
  files->create(path)->append("old");
  weir::detail::GrowingFile stream{files->open(path), path};
  CHECK(next_bytes(stream, 9) == "old");
  files->create(path)->append("rewritten");
  CHECK(next_bytes(stream, 9).empty());
  CHECK_FALSE(stream.intact());
}

TEST_CASE("a pipe's stream waits for no writer, and ends when its writer does") {
  const TemporaryFolder folder;
  const auto path = folder.path + "/pipe";
  REQUIRE(::mkfifo(path.c_str(), 0600) == 0);
  const auto files = weir::detail::local_file_system();
  CHECK(is_read_once(*files, path));
  const auto stream = open_stream(*files, path, AtEndOfFile::follow);
  CHECK(next_bytes(*stream, 9).empty());
  CHECK_FALSE(stream->ended());
  std::ofstream{path} << "abc";
  CHECK(next_bytes(*stream, 9) == "abc");
  CHECK(next_bytes(*stream, 9).empty());
  CHECK(stream->ended());
}

}  // namespace byte_stream_test
