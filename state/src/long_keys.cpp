#include "long_keys.hpp"

namespace weir::detail {

void append_stored_key(std::string& out, std::string_view key) {
  out += key.substr(0, longest_stored_key);
  if (!is_long_key(key)) return;
  put_big_endian(out, hash_bytes(key, 1));
  put_big_endian(out, hash_bytes(key, 2));
}

std::string entry_with_long_key(const Change& put) {
  std::string entry;
  put_change(entry, put);
  return entry;
}

Change unpack_entry(std::string_view stored_key, std::string_view stored_value) {
  return is_long_key(stored_key) ? take_change(stored_value) : Change{stored_key, stored_value};
}

}  // namespace weir::detail
