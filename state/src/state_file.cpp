#include "state_file.hpp"

#include <fmt/format.h>
#include <lz4.h>

#include <cinttypes>
#include <cstdio>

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

constexpr auto not_as_listed = "is altered: it is not the file that the manifest lists";

std::unique_ptr<FileReader> open_listed(FileSystem& files, const std::string& path) {
  auto reader = files.open(path);
  if (!reader) throw_damaged_file(path, "is missing");
  return reader;
}

/// Passes all of a file in pieces, and returns its size and checksum. The checksum depends on the pieces' size.
StateFile read_in_pieces(FileReader& reader, FunctionRef<void(std::string_view)> visit) {
  constexpr std::size_t piece_bytes = 1 << 20;
  StateFile found;
  std::string piece(std::min<std::uint64_t>(piece_bytes, reader.size()), '\0');
  while (const std::size_t count = reader.read_at(found.bytes, piece)) {
    found.bytes += count;
    found.checksum = hash_bytes({piece.data(), count}, found.checksum);
    visit({piece.data(), count});
  }
  return found;
}

}  // namespace

std::string StateFileName::text() const { return fmt::format("state-{}-{}-{}", epoch, task, sequence); }

std::optional<StateFileName> StateFileName::parse(const std::string& name) {
  StateFileName parsed;
  // NOLINTNEXTLINE(cert-err34-c): the comparison catches what sscanf lets through.
  std::sscanf(name.c_str(), "state-%" SCNu64 "-%" SCNu64 "-%" SCNu64, &parsed.epoch, &parsed.task, &parsed.sequence);
  return parsed.text() == name ? std::optional{parsed} : std::nullopt;
}

std::string StateFileName::take() {
  auto name = text();
  ++sequence;
  return name;
}

StateFileWriter::StateFileWriter(FileSystem& files, const std::string& folder, std::string name)
    : files_{files}, path_{folder + '/' + name}, summary_{std::move(name)} {}

void StateFileWriter::add(const Change& change) {
  put_change(block_, change);
  if (block_.size() >= (256 << 10)) write_block();
}

void StateFileWriter::write_block() {
  if (block_.size() > LZ4_MAX_INPUT_SIZE)
    throw Error{"one value of state is larger than 2 GB. Keep its parts in a list or map state."};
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

std::vector<StateFile> write_entries(FileSystem& files, const std::string& folder, std::string name,
                                     FunctionRef<void(VisitEntry)> scan) {
  StateFileWriter file{files, folder, std::move(name)};
  scan([&](std::string_view key, std::string_view value) {
    file.add({key, value});
    return true;
  });
  std::vector<StateFile> written;
  file.finish(written);
  return written;
}

StateFile write_store_file(FileSystem& files, const std::string& folder, std::string name, FileReader& source,
                           std::string name_in_store, FunctionRef<void()> before_each_piece) {
  const auto copy = files.create(folder + '/' + name);
  StateFile file = read_in_pieces(source, [&](std::string_view piece) {
    before_each_piece();
    copy->append(piece);
  });
  copy->finish();
  file.name = std::move(name);
  file.name_in_store = std::move(name_in_store);
  return file;
}

void read_changes(FileSystem& files, const std::string& folder, const StateFile& file,
                  FunctionRef<void(const Change&)> visit) {
  const auto path = folder + '/' + file.name;
  const auto reader = open_listed(files, path);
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
    for (std::string_view rest = raw; !rest.empty();) visit(take_change(rest));
  }
  if (checksum != file.checksum || !reader->read(1).empty()) throw_damaged_file(path, not_as_listed);
}

void read_store_file(FileSystem& files, const std::string& folder, const StateFile& file,
                     FunctionRef<void(std::string_view)> visit) {
  const auto path = folder + '/' + file.name;
  const StateFile found = read_in_pieces(*open_listed(files, path), visit);
  if (found.bytes < file.bytes) throw_damaged_file(path, "is truncated");
  if (found.bytes > file.bytes) throw_damaged_file(path, not_as_listed);
  if (found.checksum != file.checksum) throw_damaged_file(path, "is altered: its checksum is wrong");
}

void check_state_file(FileSystem& files, const std::string& folder, const StateFile& file) {
  if (file.of_store()) read_store_file(files, folder, file, [](std::string_view) {});
  else read_changes(files, folder, file, [](const Change&) {});
}

}  // namespace weir::detail
