// Process functions.
#include "graph.hpp"
#include "instance.hpp"
#include "values.hpp"

namespace weir::detail::python {
namespace {

/// Sets a pointer of an Instance for a while.
template <class T>
class Lent {
public:
  Lent(T*& place, std::type_identity_t<T>* value) : place_{place} { place = value; }
  Lent(const Lent&) = delete;
  Lent& operator=(const Lent&) = delete;
  ~Lent() { place_ = nullptr; }

private:
  T*& place_;
};

/// A process function of any shape, as <weir/process.hpp> describes it.
class PythonFunction {
public:
  /// `open` takes an Instance, and gives a weir._process.Calls.
  PythonFunction(Host host, nb::handle open) : host_{std::move(host)}, open_{open} {}

  void open(Setup& setup) { open(setup, nullptr); }
  void open(KeyedSetup<Dynamic>& setup) { open(setup, &setup); }

  template <class Record, class AnyContext>
  void on_record(const Record& record, AnyContext& context) const {
    on_left(record, context);
  }
  template <class Record, class AnyContext>
  void on_left(const Record& record, AnyContext& context) const {
    call(context, [&] { on_left_(host_.unpack(record_of(record))); });
  }
  template <class Record, class AnyContext>
  void on_right(const Record& record, AnyContext& context) const {
    call(context, [&] { on_right_(host_.unpack(record_of(record))); });
  }
  template <class AnyContext>
  void on_timer(Timer timer, AnyContext& context) const {
    call(context, [&] { on_timer_(to_datetime(millis(timer.time)), index_of(timer.domain)); });
  }
  void on_watermark(Context<Dynamic>& context) const {
    if (on_watermark_) call(context, [&] { on_watermark_(); });
  }

private:
  static const Dynamic& record_of(const Dynamic& record) { return record; }
  static const Dynamic& record_of(const DynamicRow& row) { return row.record; }
  static Instance::Keyed* if_keyed(Instance::Keyed& context) { return &context; }
  static Instance::Keyed* if_keyed(Context<Dynamic>& /*context*/) { return nullptr; }

  void open(Setup& setup, KeyedSetup<Dynamic>* keyed_setup) {
    host_.run([&] {
      link_ = std::make_shared<InstanceLink>(host_, setup);
      const Lent opening{(*link_)->opening, &setup};
      const Lent opening_keyed{(*link_)->opening_keyed, keyed_setup};
      const nb::object calls = open_(link_->object());
      Attributes{calls}
          .read("on_left", on_left_)
          .read("on_right", on_right_)
          .read("on_timer", on_timer_)
          .read("on_watermark", on_watermark_);
    });
  }

  template <class AnyContext, class Work>
  void call(AnyContext& context, Work work) const {
    host_.run([&] {
      const Lent calling{(*link_)->calling, &context};
      const Lent calling_keyed{(*link_)->calling_keyed, if_keyed(context)};
      work();
    });
  }

  Host host_;
  Object open_;
  std::shared_ptr<InstanceLink> link_;
  Object on_left_, on_right_, on_timer_, on_watermark_;
};

/// A side with a key has rows, and one without has records.
Cursor process(const PythonGraph& in, const std::vector<std::pair<Cursor, bool>>& inputs, nb::handle open) {
  const PythonFunction function{in.host, open};
  const auto& [left, left_has_key] = inputs.front();
  const auto& [right, right_has_key] = inputs.back();
  const auto added = [&] {
    if (inputs.size() == 1)
      return left_has_key ? keyed(left).process<Dynamic>(function) : Stream<Dynamic>{left}.process<Dynamic>(function);
    if (right_has_key) return keyed(left).connect(keyed(right)).process<Dynamic>(function);
    if (left_has_key) return keyed(left).connect(Stream<Dynamic>{right}).process<Dynamic>(function);
    return Stream<Dynamic>{left}.connect(Stream<Dynamic>{right}).process<Dynamic>(function);
  }();
  in.mark_as_python();
  return Access::cursor(added);
}

}  // namespace

void bind_functions(nb::module_& module) { module.def("process", process); }

}  // namespace weir::detail::python
