#pragma once

#include <atomic>
#include <memory>

#include "io/src/address.hpp"
#include "weir/instance_context.hpp"

namespace weir::detail {

/// Tells a wrong address from a server that is away, by whether any copy of it has ever connected.
class FirstContact {
public:
  /// If `connect` throws TransientError, that is an Error for a server never reached, and else is waited out.
  void make(InstanceContext& context, const std::string& server, FunctionRef<void()> connect) const;
  void make(InstanceContext& context, const ServerAddress& server, FunctionRef<void()> connect) const {
    make(context, server.shown(), connect);
  }

private:
  std::shared_ptr<std::atomic<bool>> reached_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace weir::detail
