#include "core/src/migration.hpp"
#include "state/src/snapshot.hpp"
#include "target.hpp"
#include "weir/detail/codec.hpp"
#include "weir/error.hpp"

using namespace weir::detail;

/// An input is a manifest without its checksum, which no mutation would get past.
int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string bytes{text_of(data, size)};
  encode(bytes, hash_bytes(bytes));
  Manifest manifest;
  try {
    manifest = decode_manifest(bytes, "manifest");
    for (const auto& op : manifest.operators) {
      for (const auto& instance : op.instances) {
        for (const auto& table : instance.tables) require(!shape_text(table.value).empty(), "a shape has a text");
      }
    }
  } catch (const weir::Error&) {
    return 0;
  }
  const auto written = encode_manifest(manifest);
  require(encode_manifest(decode_manifest(written, "manifest")) == written, "a manifest reads back as written");
  return 0;
}
