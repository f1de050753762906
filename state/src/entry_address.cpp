#include "weir/detail/entry_address.hpp"

namespace weir::detail {
namespace {

void put_place(std::string& out, std::uint32_t table, std::int64_t space, Tag tag) {
  put_big_endian(out, table);
  put_big_endian(out, static_cast<std::uint64_t>(space) ^ Address::sign_bit);
  put_big_endian(out, tag);
}

}  // namespace

std::string Address::bound(std::uint32_t table, std::int64_t space, Tag tag) {
  std::string bytes;
  put_place(bytes, table, space, tag);
  return bytes;
}

void Address::write_head(std::string& out, std::uint32_t table, std::int64_t space, std::uint64_t key_hash) {
  put_place(out, table, space, tag_of(key_hash));
  put_big_endian(out, static_cast<std::uint16_t>(key_group_of(key_hash)));
}

}  // namespace weir::detail
