#pragma once

#include "host.hpp"
#include "weir/process.hpp"

namespace weir::detail::python {

/// What a user's source, sink or process function is given of its operator instance. Python may keep it for longer than
/// that lives, so each pointer is set and cleared under the GIL, and checked before it is used.
struct Instance {
  using Keyed = KeyedContext<Dynamic, Dynamic>;

  /// These throw Error if it is too late, or too early.
  InstanceContext& context() const;
  Setup& setup() const;
  KeyedSetup<Dynamic>& keyed_setup() const;
  Context<Dynamic>& call() const;
  Keyed& keyed_call() const;

  Host host;
  InstanceContext* alive = nullptr;
  /// During `open`.
  Setup* opening = nullptr;
  KeyedSetup<Dynamic>* opening_keyed = nullptr;
  /// During a call of a process function.
  Context<Dynamic>* calling = nullptr;
  Keyed* calling_keyed = nullptr;

  // Python knows each state by its place.
  std::vector<ValueState<Dynamic>> values{};
  std::vector<ListState<Dynamic>> lists{};
  std::vector<MapState<Dynamic, Dynamic>> maps{};
  std::vector<std::vector<Dynamic>*> operator_lists{};
  std::vector<std::map<Dynamic, Dynamic>*> broadcast_maps{};
};

/// An Instance that Python owns, and that is cut off from its operator when this goes.
class InstanceLink {
public:
  /// Needs the GIL.
  InstanceLink(const Host& host, InstanceContext& context);
  InstanceLink(const InstanceLink&) = delete;
  InstanceLink& operator=(const InstanceLink&) = delete;
  ~InstanceLink();

  Instance* operator->() const { return instance_; }
  nb::handle object() const { return object_.get(); }

private:
  Object object_;
  Instance* instance_;
};

/// From weir._state.lifetime_and_domain.
inline std::optional<Ttl> ttl_of(Millis lifetime, int domain) {
  return lifetime > 0 ? std::optional{Ttl{Duration{lifetime}, static_cast<TimeDomain>(domain)}} : std::nullopt;
}

}  // namespace weir::detail::python
