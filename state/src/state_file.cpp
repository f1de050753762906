#include "state_file.hpp"

#include <lz4.h>

#include "weir/detail/changes.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

struct BlockHeader {
  std::uint32_t raw_bytes = 0;
  std::uint32_t packed_bytes = 0;
  /// Of the packed bytes, seeded with the previous block's checksum and the raw size.
  std::uint64_t checksum = 0;
};
WEIR_RECORD(BlockHeader, raw_bytes, packed_bytes, checksum);

}  // namespace

StateFileWriter::StateFileWriter(FileSystem& files, const std::string& folder, std::string name)
    : files_{files}, path_{folder + '/' + name}, summary_{std::move(name)} {}

void StateFileWriter::add(const Change& change) {
  put_change(block_, change);
  if (block_.size() >= (256 << 10)) write_block();
}

void StateFileWriter::write_block() {
  if (block_.size() > LZ4_MAX_INPUT_SIZE)
    throw Error{"one key holds more than 2 GB of state. Spread it over more keys."};
  const auto raw_bytes = static_cast<int>(block_.size());
  std::string packed(static_cast<std::size_t>(LZ4_compressBound(raw_bytes)), '\0');
  packed.resize(static_cast<std::size_t>(
      LZ4_compress_default(block_.data(), packed.data(), raw_bytes, static_cast<int>(packed.size()))));
  summary_.checksum = hash_bytes(packed, summary_.checksum + block_.size());
  packed.insert(0, to_bytes(BlockHeader{static_cast<std::uint32_t>(raw_bytes),
                                        static_cast<std::uint32_t>(packed.size()), summary_.checksum}));
  if (!file_) file_ = files_.create(path_);
  file_->append(packed);
  summary_.bytes += packed.size();
  block_.clear();
}

void StateFileWriter::finish(std::vector<StateFile>& list) {
  if (!block_.empty()) write_block();
  if (!file_) return;
  file_->finish();
  list.push_back(summary_);
}

void read_state_file(FileSystem& files, const std::string& folder, const StateFile& file,
                     FunctionRef<void(std::vector<Change>&)> visit) {
  const auto path = folder + '/' + file.name;
  const auto reader = files.open(path);
  if (!reader) throw_damaged_file(path, "is missing");
  std::uint64_t left = file.bytes;
  const auto read = [&](std::size_t count) {
    if (count > left) throw_damaged_file(path, "is altered: a block's length is wrong");
    left -= count;
    auto bytes = reader->read(count);
    if (bytes.size() < count) throw_damaged_file(path, "is truncated");
    return bytes;
  };
  std::uint64_t checksum = 0;
  std::string raw;
  std::vector<Change> changes;
  while (left > 0) {
    const auto header = from_bytes<BlockHeader>(read(sizeof(BlockHeader)));
    const auto packed = read(header.packed_bytes);
    checksum = hash_bytes(packed, checksum + header.raw_bytes);
    if (checksum != header.checksum) throw_damaged_file(path, "is altered: its checksum is wrong");
    raw.resize(header.raw_bytes);
    if (LZ4_decompress_safe(packed.data(), raw.data(), static_cast<int>(packed.size()), static_cast<int>(raw.size())) !=
        static_cast<int>(raw.size())) {
      throw_damaged_file(path, "is altered: a block does not unpack");
    }
    changes.clear();
    for (std::string_view rest = raw; !rest.empty();) changes.push_back(take_change(rest));
    visit(changes);
  }
  if (checksum != file.checksum || !reader->read(1).empty())
    throw_damaged_file(path, "is altered: it is not the file that the manifest lists");
}

}  // namespace weir::detail
