#include "invariant.hpp"

#include <fmt/format.h>

#include "weir/error.hpp"

namespace weir::detail {

void throw_broken_invariant(std::string_view rule, std::source_location place) {
  const std::string_view path = place.file_name();
  throw Error{
      fmt::format("a bug in Weir, at {}:{}: it should hold that {}. The job stops, so that no record is lost or "
                  "repeated. Its last checkpoint stays. Please report this message.",
                  path.substr(path.rfind('/') + 1), place.line(), rule)};
}

}  // namespace weir::detail
