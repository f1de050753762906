#include "snapshot.hpp"

#include <fmt/format.h>

#include "core/src/migration.hpp"
#include "format_1.hpp"
#include "weir/detail/codec.hpp"
#include "weir/error.hpp"

namespace weir::detail {
namespace {

constexpr std::string_view magic = "WEIRCKPT";

}  // namespace

bool Manifest::unaligned() const {
  return std::ranges::any_of(
      operators, [](const auto& op) { return std::ranges::any_of(op.instances, &InstanceSnapshot::unaligned); });
}

std::vector<StateFile> Manifest::files() const {
  std::vector<StateFile> all;
  for (const auto& op : operators) {
    for (const auto& instance : op.instances) all.insert(all.end(), instance.files.begin(), instance.files.end());
  }
  return all;
}

const OperatorSnapshot* Manifest::find(std::string_view name) const {
  const auto found = std::ranges::find(operators, name, &OperatorSnapshot::name);
  return found == operators.end() ? nullptr : &*found;
}

void Manifest::forget_prepared_transactions() {
  for (auto& op : operators) {
    if (!op.signature.starts_with("sink")) continue;
    for (auto& instance : op.instances)
      std::erase_if(instance.lists, [](const SavedList& list) { return list.name == prepared_list_name; });
  }
}

void throw_damaged_file(std::string_view path, std::string_view cause) {
  throw Error{
      fmt::format("{}: this checkpoint file {}.\nPut back a good copy, or start from a savepoint with --restore and an "
                  "empty checkpoint folder. An older checkpoint is not used, because it would repeat committed output.",
                  printable(path), cause)};
}

std::string encode_manifest(const Manifest& manifest) {
  std::string bytes{magic};
  encode(bytes, checkpoint_format_version);
  encode(bytes, saved_shape_of(type_info<Manifest>()));
  encode(bytes, manifest);
  encode(bytes, hash_bytes(bytes));
  return bytes;
}

Manifest decode_manifest(std::string_view bytes, std::string_view path) {
  constexpr auto checksum_size = sizeof(std::uint64_t);
  if (bytes.size() < magic.size() + sizeof(std::uint32_t) + checksum_size) throw_damaged_file(path, "is truncated");
  auto body = bytes.substr(0, bytes.size() - checksum_size);
  if (!body.starts_with(magic) || hash_bytes(body) != from_bytes<std::uint64_t>(bytes.substr(body.size()))) {
    throw_damaged_file(path, "is truncated or altered: its checksum is wrong");
  }
  body.remove_prefix(magic.size());
  std::uint32_t version = 0;
  decode(body, version);
  if (version == 0 || version > checkpoint_format_version) {
    throw Error{fmt::format("{}: written in format {}, and this build reads up to format {}. Use a newer Weir.",
                            printable(path), version, checkpoint_format_version)};
  }
  std::string shape;
  if (version == 1) shape = format_1_manifest_shape();
  else decode(body, shape);
  std::string migrated;
  Migration{shape, type_info<Manifest>(), printable(path), LostFields::drop}.apply(body, migrated);
  if (!body.empty()) throw_damaged_bytes();
  auto manifest = from_bytes<Manifest>(migrated);
  if (version == 1) manifest.format_version = 1;
  return manifest;
}

}  // namespace weir::detail
