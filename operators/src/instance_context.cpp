#include "weir/instance_context.hpp"

#include <fmt/format.h>

#include <thread>

namespace weir {

void InstanceContext::reject(BadRecord record) {
  auto& ports = context_.ports;
  const auto port = std::ranges::find(ports, "rejected", &detail::Port::name);
  if (port == ports.end() || !port->connected) {
    throw Error{
        fmt::format("{}: {}.\nTo go on, set such records aside: --bad-output DIR, or write(...).rejected() in code.",
                    printable(record.where), record.cause)};
  }
  auto& counts = context_.metrics.records;
  // It was counted when the sink took it.
  if (counts.out > 0) --counts.out;
  context_.reject(*port, std::move(record));
}

std::uint64_t& InstanceContext::counter(const std::string& name) { return context_.metrics.counters[name]; }

double& InstanceContext::gauge(const std::string& name) { return context_.metrics.gauges[name]; }

Histogram& InstanceContext::histogram(const std::string& name) { return context_.metrics.histograms[name]; }

void InstanceContext::retry(std::string_view server, detail::FunctionRef<void()> action) {
  using namespace std::chrono_literals;
  constexpr auto kind = "server_unavailable";
  for (Duration pause = 50ms;; pause = std::min<Duration>(pause * 2, 2s)) {
    try {
      action();
      context_.resolve(kind);
      return;
    } catch (const TransientError& error) {
      if (context_.cancelled) throw;
      context_.raise({kind,
                      {},
                      fmt::format("{} is waiting for {}.", detail::quote(name()), server),
                      fmt::format("The attempt failed with: {}.", error.what()),
                      "Bring the server back. Nothing is lost meanwhile: the job waits and tries again."});
      context_.publish_metrics();
    }
    for (auto waited = 0ms; waited < pause && !context_.cancelled; waited += 50ms) std::this_thread::sleep_for(50ms);
  }
}

}  // namespace weir
