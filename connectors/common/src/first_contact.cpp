#include "first_contact.hpp"

#include <fmt/format.h>

namespace weir::detail {

void FirstContact::make(InstanceContext& context, const std::string& server, FunctionRef<void()> connect) const {
  context.retry(server, [&] {
    try {
      connect();
    } catch (const TransientError& error) {
      if (*reached_) throw;
      throw Error{fmt::format("{}: {}.\nCheck the address and login, and that the server runs.", server, error.what())};
    }
  });
  *reached_ = true;
}

}  // namespace weir::detail
