#include "weir/detail/entry_address.hpp"

#include <boost/endian/buffers.hpp>

namespace weir::detail {
namespace {

struct Head {
  boost::endian::big_uint32_buf_t table;
  boost::endian::big_uint64_buf_t space;
  boost::endian::big_uint32_buf_t tag;
  boost::endian::big_uint16_buf_t key_group;
};

Head head_of(std::uint32_t table, std::int64_t space, Tag tag, std::uint32_t key_group) {
  Head head;
  head.table = table;
  head.space = static_cast<std::uint64_t>(space) ^ Address::sign_bit;
  head.tag = tag;
  head.key_group = static_cast<std::uint16_t>(key_group);
  return head;
}

}  // namespace

std::string Address::bound(std::uint32_t table, std::int64_t space, Tag tag) {
  const Head head = head_of(table, space, tag, 0);
  return {reinterpret_cast<const char*>(&head), offsetof(Head, key_group)};
}

void Address::write_head(std::string& out, std::uint32_t table, std::int64_t space, Tag tag, std::uint32_t key_group) {
  const Head head = head_of(table, space, tag, key_group);
  out.append(reinterpret_cast<const char*>(&head), sizeof head);
}

}  // namespace weir::detail
