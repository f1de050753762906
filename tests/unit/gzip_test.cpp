#include <zlib.h>

#include "io/src/unpacking.hpp"
#include "support.hpp"
#include "testing/src/memory_file_system.hpp"

namespace gzip_test {

using weir::detail::AtEndOfFile;

std::string gzipped(std::string text) {
  z_stream zlib{};
  REQUIRE(::deflateInit2(&zlib, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK);
  std::string packed(::deflateBound(&zlib, text.size()), '\0');
  zlib.next_in = reinterpret_cast<Bytef*>(text.data());
  zlib.avail_in = static_cast<uInt>(text.size());
  zlib.next_out = reinterpret_cast<Bytef*>(packed.data());
  zlib.avail_out = static_cast<uInt>(packed.size());
  REQUIRE(::deflate(&zlib, Z_FINISH) == Z_STREAM_END);
  packed.resize(zlib.total_out);
  ::deflateEnd(&zlib);
  return packed;
}

std::string at_hand(weir::detail::ByteStream& stream) {
  std::string bytes;
  std::array<char, 5> piece{};
  for (auto count = stream.read(piece); count > 0; count = stream.read(piece)) bytes.append(piece.data(), count);
  return bytes;
}

std::string unpacked(std::string_view stored) {
  weir::detail::MemoryFileSystem files;
  files.publish("/in", stored);
  const auto stream = unpack_if_compressed(open_stream(files, "/in", AtEndOfFile::end));
  auto bytes = at_hand(*stream);
  CHECK(stream->ended());
  return bytes;
}

TEST_CASE("gzip of several members is unpacked, and other bytes pass as they are") {
  CHECK(unpacked(gzipped("first,") + gzipped("") + gzipped("second")) == "first,second");
  for (const std::string plain : {"", "a", "\x1f", "\x1fnot gzip"}) CHECK(unpacked(plain) == plain);
}

TEST_CASE("gzip that is cut short or damaged is refused") {
  const auto packed = gzipped("some text to pack");
  CHECK_FAILS_WITH(unpacked(packed.substr(0, packed.size() - 1)), "/in: the gzip data is cut short");
  CHECK_FAILS_WITH(unpacked(packed + "trailing text"), "/in: the gzip data is damaged");
}

TEST_CASE("gzip is recognised and unpacked when it arrives a byte at a time") {
  weir::detail::MemoryFileSystem files;
  const auto writer = files.create("/in");
  const auto stream = unpack_if_compressed(open_stream(files, "/in", AtEndOfFile::follow));
  std::string text;
  for (const char byte : gzipped("a line\n") + gzipped("another\n")) {
    writer->append({&byte, 1});
    text += at_hand(*stream);
  }
  CHECK(text == "a line\nanother\n");
}

TEST_CASE("skipping counts unpacked bytes") {
  weir::detail::MemoryFileSystem files;
  files.publish("/in", gzipped(std::string(100'000, 'x') + "rest"));
  const auto stream = unpack_if_compressed(open_stream(files, "/in", AtEndOfFile::end));
  CHECK(stream->skip(100'000));
  CHECK(at_hand(*stream) == "rest");
  CHECK_FALSE(stream->skip(1));
}

}  // namespace gzip_test
