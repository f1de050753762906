#include "compression.hpp"

#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

/// How zlib is told which wrapping there is.
int window_bits(Codec codec) { return codec == Codec::gzip ? MAX_WBITS + 16 : -MAX_WBITS; }

void aim(z_stream& zlib, std::string_view source, std::span<char> target) {
  zlib.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(source.data()));
  zlib.avail_in = static_cast<uInt>(source.size());
  zlib.next_out = reinterpret_cast<Bytef*>(target.data());
  zlib.avail_out = static_cast<uInt>(target.size());
}

std::string checksum_of(std::string_view bytes) {
  std::string checksum(sizeof(std::uint32_t), '\0');
  boost::endian::store_big_u32(
      reinterpret_cast<unsigned char*>(checksum.data()),
      static_cast<std::uint32_t>(::crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size())));
  return checksum;
}

class ZlibDecompressor final : public Decompressor {
public:
  explicit ZlibDecompressor(Codec codec) {
    if (::inflateInit2(&zlib_, window_bits(codec)) != Z_OK) throw std::bad_alloc{};
  }
  ~ZlibDecompressor() override { ::inflateEnd(&zlib_); }

  Step step(std::string_view packed, std::span<char> target) override {
    aim(zlib_, packed, target);
    const int result = ::inflate(&zlib_, Z_NO_FLUSH);
    const Step done{packed.size() - zlib_.avail_in, target.size() - zlib_.avail_out, result == Z_STREAM_END,
                    result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR};
    if (done.at_boundary) ::inflateReset(&zlib_);
    return done;
  }

private:
  z_stream zlib_{};
};

class ZstdDecompressor final : public Decompressor {
public:
  Step step(std::string_view packed, std::span<char> target) override {
    ZSTD_inBuffer in{packed.data(), packed.size(), 0};
    ZSTD_outBuffer out{target.data(), target.size(), 0};
    const std::size_t result = ZSTD_decompressStream(zstd_.get(), &out, &in);
    return {in.pos, out.pos, result == 0, ZSTD_isError(result) != 0};
  }

private:
  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> zstd_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

void compress_with_zlib(std::string& out, std::string_view bytes, Codec codec) {
  constexpr int usual_memory_level = 8;
  z_stream zlib{};
  if (::deflateInit2(&zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window_bits(codec), usual_memory_level,
                     Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc{};
  const std::size_t start = out.size();
  out.resize(start + ::deflateBound(&zlib, bytes.size()));
  aim(zlib, bytes, std::span{out}.subspan(start));
  ::deflate(&zlib, Z_FINISH);
  out.resize(start + zlib.total_out);
  ::deflateEnd(&zlib);
}

void compress_with_zstd(std::string& out, std::string_view bytes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> zstd{ZSTD_createCCtx(), ZSTD_freeCCtx};
  ZSTD_CCtx_setParameter(zstd.get(), ZSTD_c_checksumFlag, 1);
  const std::size_t start = out.size();
  out.resize(start + ZSTD_compressBound(bytes.size()));
  const std::size_t size =
      ZSTD_compress2(zstd.get(), out.data() + start, out.size() - start, bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw Error{std::string{"zstd failed: "} + ZSTD_getErrorName(size)};
  out.resize(start + size);
}

bool decompress_snappy(std::string& out, std::string_view packed, std::size_t most) {
  if (packed.size() < sizeof(std::uint32_t)) return false;
  const std::size_t end = packed.size() - sizeof(std::uint32_t);
  std::size_t size = 0;
  return snappy::GetUncompressedLength(packed.data(), end, &size) && size <= most &&
         snappy::Uncompress(packed.data(), end, &out) && checksum_of(out) == packed.substr(end);
}

}  // namespace

void compress(std::string& out, std::string_view bytes, Codec codec) {
  if (codec == Codec::none) {
    out += bytes;
  } else if (codec == Codec::zstd) {
    compress_with_zstd(out, bytes);
  } else if (codec == Codec::snappy) {
    std::string block;
    snappy::Compress(bytes.data(), bytes.size(), &block);
    out += block + checksum_of(bytes);
  } else {
    compress_with_zlib(out, bytes, codec);
  }
}

std::unique_ptr<Decompressor> Decompressor::of(Codec codec) {
  if (codec == Codec::zstd) return std::make_unique<ZstdDecompressor>();
  return std::make_unique<ZlibDecompressor>(codec);
}

bool decompress(std::string& out, std::string_view packed, Codec codec, std::size_t most) {
  if (codec == Codec::none) return out.assign(packed).size() <= most;
  if (codec == Codec::snappy) return decompress_snappy(out, packed, most);
  const auto decompressor = Decompressor::of(codec);
  for (std::size_t size = 0; size <= most;) {
    out.resize(std::min(2 * size + 4 * packed.size() + 1024, most + 1));
    const auto step = decompressor->step(packed, std::span{out}.subspan(size));
    packed.remove_prefix(step.read);
    size += step.written;
    out.resize(size);
    // Some writers leave a few bytes of zlib's checksum after a block of deflate.
    if (step.at_boundary && (packed.empty() || codec == Codec::deflate)) return size <= most;
    if (step.damaged || step.read + step.written == 0) return false;
  }
  return false;
}

}  // namespace weir::detail
