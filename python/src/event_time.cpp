#include <fmt/format.h>

#include "arrow_table.hpp"
#include "formats/src/dynamic_text.hpp"
#include "selector.hpp"
#include "source_of_records.hpp"
#include "values.hpp"

namespace weir::detail::python {
namespace {

class PythonWatermarks final : public CustomWatermarks {
public:
  /// `make` gives a weir._time.GeneratorAdapter.
  PythonWatermarks(const Host& host, const Object& make, SourceOfRecords::RecordAt record_at)
      : host_{host}, generator_{host.run([&] { return Object{make()}; })}, record_at_{record_at} {}

  void observe(Batch& batch, std::size_t from, FunctionRef<void(std::size_t, Millis)> propose) override {
    host_.run([&] {
      const Object on_record = generator_.attribute("on_record");
      for (std::size_t i = from; i < batch.size(); ++i) {
        Dynamic spare;
        const nb::object mark = on_record(host_.unpack(record_at_(batch, i, spare)), to_datetime(batch.times()[i]));
        if (!mark.is_none()) propose(i + 1, nb::cast<Millis>(mark));
      }
    });
  }

  std::optional<Timestamp> on_period(Timestamp now) override {
    return host_.run([&] {
      const nb::object mark = generator_.attribute("on_period")(to_datetime(millis(now)));
      return mark.is_none() ? std::nullopt : std::optional{timestamp(nb::cast<Millis>(mark))};
    });
  }

  std::string save() const override {
    return host_.run([&] { return host_.pack(generator_.attribute("save")()).bytes; });
  }
  void load(std::string_view bytes) override {
    host_.run([&] { generator_.attribute("load")(host_.unpack(Dynamic{std::string{bytes}})); });
  }

private:
  Host host_;
  Object generator_;
  SourceOfRecords::RecordAt record_at_;
};

void stamp_from_rows(Batch& batch, std::size_t from) {
  for (std::size_t i = from; i < batch.size(); ++i) batch.times()[i] = values_of<DynamicRow>(batch)[i].time;
}

auto stamp_with(Selector time_of, const TextFormat& spelling, SourceOfRecords::RecordAt record_at) {
  return [time_of = std::move(time_of), spelling, record_at](Batch& batch, std::size_t from) {
    const ValueParser parser{spelling};
    std::optional<Gil> for_all_records;
    if (time_of.calls_python() && from < batch.size()) for_all_records.emplace();
    for (std::size_t i = from; i < batch.size(); ++i) {
      Dynamic spare;
      try {
        batch.times()[i] = event_time_of(time_of(record_at(batch, i, spare).view()).view(), parser);
      } catch (const ValueError& error) {
        Dynamic unused;
        throw Error{fmt::format("the event time of the record {} {}.", quote(to_json(record_at(batch, i, unused))),
                                error.cause)};
      }
    }
  };
}

}  // namespace

TimeRules time_rules_of(const Host& host, nb::handle spec, SourceOfRecords::RecordAt record_at, bool reads_time) {
  TimeRules rules;
  if (spec.is_none()) return rules;
  const Attributes given{spec};
  given.read("origin", rules.origin)
      .read("watermarks", rules.watermarks)
      .read("disorder", rules.disorder)
      .read("every", rules.period)
      .read("every_records", rules.period_records)
      .read("idle_after", rules.idle)
      .read("advance_after", rules.advance_after)
      .read("max_future", rules.max_future)
      .read("max_drift", rules.max_drift);
  if (const nb::object bounds = spec.attr("adaptive"); !bounds.is_none())
    rules.adaptive = {nb::cast<double>(bounds[0]), Duration{nb::cast<Millis>(bounds[1])},
                      Duration{nb::cast<Millis>(bounds[2])}};
  if (reads_time) rules.stamp = stamp_from_rows;
  else if (rules.origin == TimeRules::Origin::field)
    rules.stamp = stamp_with(Selector{host, spec.attr("time_of")}, text_format_of(spec.attr("spelling")), record_at);
  if (const auto make = given.get<Object>("make_generator"))
    rules.custom = [host, make, record_at] { return std::make_unique<PythonWatermarks>(host, make, record_at); };
  rules.check();
  return rules;
}

}  // namespace weir::detail::python
