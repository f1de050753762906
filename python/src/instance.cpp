#include "instance.hpp"

#include "module.hpp"
#include "values.hpp"

namespace weir::detail::python {
namespace {

template <class T>
T& required(T* part, const char* otherwise) {
  if (part == nullptr) throw UsageError{otherwise};
  return *part;
}

template <class Handle>
std::size_t declared(std::vector<Handle>& all, Handle handle) {
  all.push_back(std::move(handle));
  return all.size() - 1;
}

Dynamic entry_name(const Instance& self, nb::handle name) {
  Dynamic key = self.host.pack(name);
  make_key(key);
  return key;
}

nb::object value_or(const Instance& self, const Dynamic* value, nb::handle otherwise) {
  return value != nullptr ? self.host.unpack(*value) : nb::borrow(otherwise);
}

/// Unpacking may run a user's code, which must not find state half visited. So states are copied out first.
nb::list unpack_all(const Instance& self, const std::vector<Dynamic>& values) {
  nb::list all;
  for (const Dynamic& value : values) all.append(self.host.unpack(value));
  return all;
}

const auto any = nb::arg().none();

void bind_context(nb::class_<Instance>& instance) {
  instance.def("name", [](const Instance& self) { return self.context().name(); })
      .def("instance", [](const Instance& self) { return self.context().instance(); })
      .def("parallelism", [](const Instance& self) { return self.context().parallelism(); })
      .def("run", [](const Instance& self) { return self.context().run(); })
      .def("start",
           [](const Instance& self) {
             return std::pair{self.context().start().epoch, self.context().start().number};
           })
      .def("count", [](const Instance& self, const std::string& name,
                       std::uint64_t more) { self.context().counter(name) += more; })
      .def("set_gauge",
           [](const Instance& self, const std::string& name, double value) { self.context().gauge(name) = value; })
      .def("observe", [](const Instance& self, const std::string& name,
                         std::int64_t value) { self.context().histogram(name).observe(value); })
      .def("reject",
           [](const Instance& self, std::string where, std::string cause, std::string text) {
             self.context().reject({std::move(where), std::move(cause), std::move(text)});
           })
      .def("retry", [](const Instance& self, const std::string& server, nb::handle action) {
        InstanceContext& context = self.context();
        const Object attempt{action};
        without_gil([&] { context.retry(server, [&] { self.host.run([&] { attempt(); }); }); });
      });
}

void bind_call(nb::class_<Instance>& instance) {
  instance
      .def(
          "emit", [](const Instance& self, nb::handle record) { self.call().emit(self.host.pack(record)); }, any)
      .def(
          "emit_side",
          [](const Instance& self, std::string_view name, nb::handle record) {
            self.call().emit(SideOutput<Dynamic>{name}, self.host.pack(record));
          },
          nb::arg(), any)
      .def("count_filtered", [](const Instance& self) { self.call().count_filtered(); })
      .def("time", [](const Instance& self) { return to_datetime(millis(self.call().time())); })
      .def("watermark", [](const Instance& self) { return to_datetime(millis(self.call().watermark())); })
      .def("now", [](const Instance& self) { return to_datetime(millis(self.call().now())); })
      .def("key", [](const Instance& self) { return self.host.unpack(self.keyed_call().key()); })
      .def("set_timer",
           [](const Instance& self, Millis time, int domain) {
             self.keyed_call().set_timer(timestamp(time), static_cast<TimeDomain>(domain));
           })
      .def("cancel_timer", [](const Instance& self, Millis time, int domain) {
        self.keyed_call().cancel_timer(timestamp(time), static_cast<TimeDomain>(domain));
      });
}

void bind_values_and_lists(nb::class_<Instance>& instance) {
  instance
      .def("declare_value",
           [](Instance& self, const std::string& name, Millis lifetime, int domain) {
             return declared(self.values, self.keyed_setup().value_state<Dynamic>(name, ttl_of(lifetime, domain)));
           })
      .def(
          "value_get",
          [](const Instance& self, std::size_t state, nb::handle otherwise) {
            return value_or(self, self.values.at(state).get(self.keyed_call()), otherwise);
          },
          nb::arg(), any)
      .def(
          "value_set",
          [](const Instance& self, std::size_t state, nb::handle value) {
            self.values.at(state).set(self.keyed_call(), self.host.pack(value));
          },
          nb::arg(), any)
      .def("value_clear",
           [](const Instance& self, std::size_t state) { self.values.at(state).clear(self.keyed_call()); })
      .def("declare_list",
           [](Instance& self, const std::string& name, Millis lifetime, int domain) {
             return declared(self.lists, self.keyed_setup().list_state<Dynamic>(name, ttl_of(lifetime, domain)));
           })
      .def("list_get", [](const Instance& self,
                          std::size_t state) { return unpack_all(self, self.lists.at(state).get(self.keyed_call())); })
      .def(
          "list_add",
          [](const Instance& self, std::size_t state, nb::handle item) {
            self.lists.at(state).add(self.keyed_call(), self.host.pack(item));
          },
          nb::arg(), any)
      .def("list_clear",
           [](const Instance& self, std::size_t state) { self.lists.at(state).clear(self.keyed_call()); });
}

void bind_maps(nb::class_<Instance>& instance) {
  instance
      .def("declare_map",
           [](Instance& self, const std::string& name, Millis lifetime, int domain) {
             return declared(self.maps, self.keyed_setup().map_state<Dynamic, Dynamic>(name, ttl_of(lifetime, domain)));
           })
      .def(
          "map_get",
          [](const Instance& self, std::size_t state, nb::handle name, nb::handle otherwise) {
            return value_or(self, self.maps.at(state).get(self.keyed_call(), entry_name(self, name)), otherwise);
          },
          nb::arg(), any, any)
      .def(
          "map_set",
          [](const Instance& self, std::size_t state, nb::handle name, nb::handle value) {
            self.maps.at(state).set(self.keyed_call(), entry_name(self, name), self.host.pack(value));
          },
          nb::arg(), any, any)
      .def(
          "map_erase",
          [](const Instance& self, std::size_t state, nb::handle name) {
            self.maps.at(state).erase(self.keyed_call(), entry_name(self, name));
          },
          nb::arg(), any)
      .def(
          "map_erase_range",
          [](const Instance& self, std::size_t state, nb::handle from, nb::handle to) {
            self.maps.at(state).erase_range(self.keyed_call(), entry_name(self, from), entry_name(self, to));
          },
          nb::arg(), any, any)
      .def("map_entries",
           [](const Instance& self, std::size_t state, const nb::tuple& range) {
             std::vector<Dynamic> in_turn;
             const auto keep = [&](const Dynamic& name, const Dynamic& value) {
               in_turn.insert(in_turn.end(), {name, value});
             };
             if (range.empty()) self.maps.at(state).for_each(self.keyed_call(), keep);
             else
               self.maps.at(state).for_each_in_range(self.keyed_call(), entry_name(self, range[0]),
                                                     entry_name(self, range[1]), keep);
             return unpack_all(self, in_turn);
           })
      .def("map_first",
           [](const Instance& self, std::size_t state) {
             return self.host.unpack(self.maps.at(state).first(self.keyed_call()).value_or(Dynamic{}));
           })
      .def("map_clear", [](const Instance& self, std::size_t state) { self.maps.at(state).clear(self.keyed_call()); });
}

void bind_operator_state(nb::class_<Instance>& instance) {
  static constexpr auto list_at = [](const Instance& self, std::size_t state) -> auto& {
    if (self.opening == nullptr) self.call();
    return *self.operator_lists.at(state);
  };
  static constexpr auto map_at = [](const Instance& self, std::size_t state) -> auto& {
    if (self.opening == nullptr) self.call();
    return *self.broadcast_maps.at(state);
  };
  instance
      .def("declare_operator_list",
           [](Instance& self, const std::string& name, int redistribution) {
             return declared(self.operator_lists,
                             &self.setup().operator_state<Dynamic>(name, static_cast<Redistribution>(redistribution)));
           })
      .def("operator_list_get",
           [](const Instance& self, std::size_t state) { return unpack_all(self, std::vector{list_at(self, state)}); })
      .def(
          "operator_list_add",
          [](const Instance& self, std::size_t state, nb::handle item) {
            list_at(self, state).push_back(self.host.pack(item));
          },
          nb::arg(), any)
      .def("operator_list_clear", [](const Instance& self, std::size_t state) { list_at(self, state).clear(); })
      .def("declare_broadcast",
           [](Instance& self, const std::string& name) {
             return declared(self.broadcast_maps, &self.setup().broadcast_state<std::map<Dynamic, Dynamic>>(name));
           })
      .def(
          "broadcast_get",
          [](const Instance& self, std::size_t state, nb::handle name, nb::handle otherwise) {
            const auto found = map_at(self, state).find(entry_name(self, name));
            return value_or(self, found != map_at(self, state).end() ? &found->second : nullptr, otherwise);
          },
          nb::arg(), any, any)
      .def(
          "broadcast_set",
          [](const Instance& self, std::size_t state, nb::handle name, nb::handle value) {
            map_at(self, state).insert_or_assign(entry_name(self, name), self.host.pack(value));
          },
          nb::arg(), any, any)
      .def(
          "broadcast_erase",
          [](const Instance& self, std::size_t state, nb::handle name) {
            return map_at(self, state).erase(entry_name(self, name)) > 0;
          },
          nb::arg(), any)
      .def("broadcast_size", [](const Instance& self, std::size_t state) { return map_at(self, state).size(); })
      .def("broadcast_names", [](const Instance& self, std::size_t state) {
        std::vector<Dynamic> names;
        for (const auto& [name, value] : map_at(self, state)) names.push_back(name);
        return unpack_all(self, names);
      });
}

}  // namespace

InstanceContext& Instance::context() const { return required(alive, "this context's operator has ended."); }
Setup& Instance::setup() const { return required(opening, "state is declared in open(), and not later."); }
KeyedSetup<Dynamic>& Instance::keyed_setup() const {
  setup();
  return required(opening_keyed, "this state is kept for each key, and the stream has none. Call key_by first.");
}
Context<Dynamic>& Instance::call() const {
  return required(calling, "a context is valid only during the call that it is given to.");
}
Instance::Keyed& Instance::keyed_call() const {
  call();
  return required(calling_keyed, "this call has no key, so it has no keyed state or timers. Call key_by first.");
}

InstanceLink::InstanceLink(const Host& host, InstanceContext& context)
    : object_{nb::cast(Instance{host, &context})}, instance_{nb::cast<Instance*>(object_.get())} {}

InstanceLink::~InstanceLink() {
  if (Py_IsInitialized() == 0) return;
  const Gil gil;
  // The host would keep an exception whose traceback keeps this instance, and no collector sees that circle.
  *instance_ = {Host{nb::none(), /*may_pickle=*/false}};
}

void bind_instance(nb::module_& module) {
  nb::class_<Instance> instance{module, "Instance"};
  for (const auto bind : {bind_context, bind_call, bind_values_and_lists, bind_maps, bind_operator_state})
    bind(instance);
}

}  // namespace weir::detail::python
