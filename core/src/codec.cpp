#include "weir/detail/codec.hpp"

#include "weir/error.hpp"

namespace weir::detail {

void throw_damaged_bytes() { throw Error{"encoded data is damaged or of another type"}; }

void put_string(std::string& out, std::string_view text) {
  put_length(out, text.size());
  out.append(text);
}

void take_string(std::string_view& in, std::string& text) { text = take_bytes(in, take_length(in)); }

}  // namespace weir::detail
