#include "one_reader.hpp"
#include "simulation.hpp"

namespace one_reader {
namespace {

/// Gives its splits in reads of random lengths, and now and then has nothing.
class UnevenSource final : public weir::Source<Event> {
public:
  UnevenSource(const std::vector<Split>& splits, Random& random) : splits_{&splits}, random_{&random} {}

  Traits traits() const override { return {.blocking = false}; }
  Lines splits(const weir::SplitRequest&) override {
    Lines names;
    for (const Split& split : *splits_) names.push_back(split.name);
    return names;
  }
  std::unique_ptr<weir::SplitReader<Event>> open(const std::string& name, const std::string& position) override {
    return std::make_unique<Reader>(std::ranges::find(*splits_, name, &Split::name)->events, *random_,
                                    position.empty() ? 0 : std::stoul(position));
  }

private:
  struct Reader final : weir::SplitReader<Event> {
    Reader(const Events& all, Random& chance, std::size_t first) : events{all}, random{chance}, next{first} {}

    weir::ReadStatus read(weir::SourceOutput<Event>& out) override {
      if (random.one_in(8)) return weir::ReadStatus::caught_up;
      const std::size_t end = std::min(events.size(), next + 1 + random.index(out.limit()));
      while (next < end) out.emit(events[next++]);
      return next == events.size() && random.one_in(2) ? weir::ReadStatus::end : weir::ReadStatus::more;
    }
    std::string position() const override { return std::to_string(next); }

    const Events& events;
    Random& random;
    std::size_t next;
  };

  const std::vector<Split>* splits_;
  Random* random_;
};

struct DigestFunction {
  std::vector<Int>* digest = nullptr;

  void open(weir::Setup& setup) {
    digest = &setup.operator_state<Int>("digest");
    digest->resize(1);
  }
  void on_record(const Event& event, weir::Context<Event>& context) const {
    digest->front() = mixed(digest->front(), event.value);
    context.emit({event.key, digest->front(), event.time});
  }
};

struct KeyedDigestFunction {
  using Keyed = weir::KeyedContext<std::string, Event>;
  weir::ValueState<Int> digests;
  Int* rule = nullptr;

  void open(weir::KeyedSetup<std::string>& setup) {
    digests = setup.value_state<Int>("digests");
    rule = &setup.broadcast_state<Int>("rule");
  }
  void on_record(const Event& event, Keyed& context, Int side = 0) const {
    Int& digest = digests.edit(context);
    digest = mixed(mixed(digest, event.value + side + *rule), millis(context.watermark()));
    context.set_timer(at(weir::Duration{KeyedDigest::timer_for(event)}));
    context.emit({event.key, digest, event.time});
  }
  void on_left(const Event& event, Keyed& context) const { on_record(event, context); }
  void on_right(const Event& event, Keyed& context) const { on_record(event, context, 1); }
  void on_right(const Event& event, weir::Context<Event>&) const { *rule = mixed(*rule, event.value); }
  void on_timer(weir::Timer timer, Keyed& context) const {
    Int& digest = digests.edit(context);
    digest = mixed(digest, millis(context.watermark()));
    context.emit({context.key(), digest, millis(timer.time)});
  }
};

Event with_other_key(const Event& event) {
  return {"k" + std::to_string(mixed(0, event.value) % 4), event.value, event.time};
}
bool is_kept(const Event& event) { return event.value % 3 != 0; }
Events spread(const Event& event) {
  Events made;
  for (Int i = 0; i < mixed(0, event.value) % 4; ++i) made.push_back(with_other_key({"", event.value + i, event.time}));
  return made;
}

/// A random job, and beside it the same in the model.
class TwinJob {
public:
  TwinJob(Random& random, Simulation& simulation) : random_{random}, simulation_{simulation} {
    const Int sources = random.between(1, 3);
    const Int splits = random.between(std::max<Int>(sources, 2), 16);
    for (Int i = 0; i < sources; ++i) add_source(splits / sources + (i < splits % sources ? 1 : 0), 120 / splits);
    constexpr std::array steps{&TwinJob::add_passing_step, &TwinJob::add_passing_step, &TwinJob::add_union,
                               &TwinJob::add_windows,      &TwinJob::add_windows,      &TwinJob::add_join,
                               &TwinJob::add_process};
    for (Int left = random.between(1, 5); left > 0; --left) (this->*steps[random.index(steps.size())])();
    for (std::size_t i = 0; i < flows_.size(); ++i) flows_[i].stream.write(weir::directory(folder_of(i)));
  }

  const weir::Job& job() const { return job_; }
  const Lines& steps() const { return steps_; }

  /// By folder. It runs the model, so it is called once.
  std::map<std::string, Lines> expected() {
    const auto raise_watermarks = [&] {
      for (const auto& [node, edge, origins] : raw_edges_)
        node->raise(edge, std::ranges::min(origins, {}, &Source::watermark)->watermark);
    };
    for (const bool tables : {true, false}) read_all(sources_, tables, raise_watermarks);
    std::map<std::string, Lines> rows;
    for (std::size_t i = 0; i < flows_.size(); ++i) {
      Lines& lines = rows[folder_of(i)];
      for (const Part& part : flows_[i].parts) {
        for (const Event& event : part.outlet->all) lines.push_back(weir::to_json(event));
      }
      std::ranges::sort(lines);
    }
    return rows;
  }

private:
  struct Part {
    Outlet* outlet;
    /// Its sources, if only passing steps lie between. Their watermark then comes straight from the reader.
    std::vector<Source*> raw{};
  };
  struct Flow {
    weir::Stream<Event> stream;
    std::vector<Part> parts;
  };

  static std::string folder_of(std::size_t flow) { return "/out" + std::to_string(flow); }

  Flow pick() {
    const std::size_t index = random_.one_in(2) ? flows_.size() - 1 : random_.index(flows_.size());
    steps_.push_back("from " + std::to_string(index));
    return flows_[index];
  }

  void add_flow(const std::string& step, const weir::Stream<Event>& stream, std::vector<Part> parts) {
    steps_.push_back(step);
    flows_.push_back({stream, std::move(parts)});
  }

  template <class Model>
  Node& add_node(const std::vector<Flow>& inputs, auto... settings) {
    Node& node = *nodes_.emplace_back(std::make_unique<Model>(settings...));
    const bool is_raw = std::same_as<Model, Expand> && all_raw(inputs[0]);
    std::size_t edge = 0;
    // The job, too, has the right input's edges first.
    for (std::size_t side = inputs.size(); side-- > 0;) {
      for (const Part& part : inputs[side].parts) {
        node.listen_to(*part.outlet, static_cast<int>(side));
        if (!part.raw.empty() && !is_raw) raw_edges_.emplace_back(&node, edge, part.raw);
        ++edge;
      }
    }
    return node;
  }

  static bool all_raw(const Flow& flow) {
    return std::ranges::none_of(flow.parts, [](const Part& part) { return part.raw.empty(); });
  }

  void add_source(Int splits, Int most_in_a_split) {
    Source& source = sources_.emplace_back();
    for (Int i = 0; i < splits; ++i) {
      const std::string name = std::to_string(random_.between(0, 99)) + '/' + std::to_string(splits_made_++);
      source.splits.push_back({name, random_events(random_, random_.between(0, most_in_a_split), 30)});
    }
    const weir::Duration disorder{random_.between(0, 12)};
    const auto time = weir::event_time(&Event::time).disorder(disorder);
    const UnevenSource splits_of_job{source.splits, random_};
    if (!random_.one_in(8)) {
      source.disorder = disorder.count();
      const auto stream = job_.read(splits_of_job, time);
      source.is_table = random_.one_in(6);
      if (!source.is_table) return add_flow("source", stream, {{&source.records, {&source}}});
      // With a step of its own behind it, it shares no edge with a stream.
      const Flow table{stream.read_first(), {{&source.records, {&source}}}};
      const WindowShape shape{.size = 4, .slide = 4, .lateness = 3};
      return add_windows_of("table", table, shape, weir::tumbling(4ms));
    }
    const Flow untimed{job_.read(splits_of_job), {{&source.records, {&source}}}};
    add_flow("time given midway", untimed.stream.assign_time(time),
             {{&add_node<AssignTime>({untimed}, disorder.count()).results}});
  }

  Part passing(const Flow& input, const std::function<Events(const Event&)>& expand) {
    Part made{&add_node<Expand>({input}, expand).results};
    for (const Part& part : all_raw(input) ? input.parts : std::vector<Part>{})
      made.raw.insert(made.raw.end(), part.raw.begin(), part.raw.end());
    return made;
  }

  void add_passing_step() {
    const Flow input = pick();
    const auto stream = random_.one_in(3) ? input.stream.rebalance() : input.stream;
    const auto rekeyed = [](const Event& event) { return Events{with_other_key(event)}; };
    const auto ask = [this](const Event& event, const weir::Reply<Event>& reply) {
      simulation_.after(std::chrono::microseconds{random_.between(0, 900)},
                        [event, reply] { reply.succeed(with_other_key(event)); });
    };
    switch (random_.index(4)) {
      case 0: return add_flow("map", stream.map(with_other_key), {passing(input, rekeyed)});
      case 1: return add_flow("flat_map", stream.flat_map(spread), {passing(input, spread)});
      case 2:
        return add_flow("async_map", stream.async_map<Event>(ask, {.capacity = random_.up_to(8)}),
                        {passing(input, rekeyed)});
      default:
        return add_flow("filter", stream.filter(is_kept),
                        {passing(input, [](const Event& event) { return Events(is_kept(event) ? 1 : 0, event); })});
    }
  }

  void add_union() {
    Flow both = pick();
    const Flow other = pick();
    both.parts.insert(both.parts.end(), other.parts.begin(), other.parts.end());
    add_flow("union", both.stream.union_with(other.stream), both.parts);
  }

  void add_windows() {
    const Flow input = pick();
    WindowShape shape{.size = random_.between(1, 25),
                      .lateness = random_.one_in(2) ? random_.between(1, 20) : 0,
                      .in_order = random_.one_in(3)};
    const weir::Duration size{shape.size};
    if (random_.one_in(3)) return add_windows_of("sessions", input, shape, weir::session(size));
    shape.slide = random_.one_in(2) ? shape.size : random_.between((shape.size + 3) / 4, shape.size);
    if (shape.slide == shape.size) add_windows_of("tumbling", input, shape, weir::tumbling(size));
    else add_windows_of("sliding", input, shape, weir::sliding(size, weir::Duration{shape.slide}));
  }

  template <class Kind>
  void add_windows_of(std::string step, const Flow& input, WindowShape shape, Kind kind) {
    const auto windows = keyed(input.stream).window(kind).allow_lateness(weir::Duration{shape.lateness});
    Node& node = add_node<Windows>({input}, shape);
    if (shape.lateness > 0) step += " with updates";
    if (shape.in_order) {
      const auto results =
          windows.template process<Event>([](const Events& events, weir::WindowContext<std::string, Event>& context) {
            Int value = mixed(0, millis(context.watermark()));
            for (const Event& event : events) value = mixed(value, event.value);
            context.emit({context.key(), value, millis(context.window().last())});
          });
      add_flow("late records", results.late(), {{&node.late}});
      return add_flow(step + " in order", results, {{&node.results}});
    }
    const auto sums = windows.aggregate(weir::sum(&Event::value));
    const auto as_event = [](const auto& sum) { return Event{sum.key, sum.value, millis(sum.window.last())}; };
    add_flow("late records", sums.late(), {{&node.late}});
    add_flow(step, sums.map(as_event), {{&node.results}});
  }

  void add_join() {
    const Flow left = pick();
    const Flow right = pick();
    const Int lower = random_.between(-4, 2);
    const Int upper = lower + random_.between(0, 4);
    const auto pairs =
        keyed(left.stream)
            .interval_join(keyed(right.stream), weir::between(weir::Duration{lower}, weir::Duration{upper}),
                           IntervalJoin::pair_of);
    Node& node = add_node<IntervalJoin>({left, right}, lower, upper);
    add_flow("late records", pairs.late_left(), {{&node.late}});
    add_flow("join", pairs, {{&node.results}});
  }

  void add_process() {
    const Flow input = pick();
    const KeyedDigestFunction digest{};
    const std::size_t kind = random_.index(4);
    if (kind == 0)
      return add_flow("no key", input.stream.process<Event>(DigestFunction{}), {{&add_node<Digest>({input}).results}});
    if (kind == 1) {
      return add_flow("timers", keyed(input.stream).process<Event>(digest),
                      {{&add_node<KeyedDigest>({input}, false).results}});
    }
    const Flow other = pick();
    const Part made{&add_node<KeyedDigest>({input, other}, kind == 3).results};
    if (kind == 2)
      add_flow("two inputs", keyed(input.stream).connect(keyed(other.stream)).process<Event>(digest), {made});
    else add_flow("broadcast", keyed(input.stream).connect(other.stream).process<Event>(digest), {made});
  }

  Random& random_;
  Simulation& simulation_;
  weir::Job job_{"twin"};
  std::deque<Source> sources_;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::vector<std::tuple<Node*, std::size_t, std::vector<Source*>>> raw_edges_;
  std::vector<Flow> flows_;
  Lines steps_;
  int splits_made_ = 0;
};

TEST_CASE("simulation: repeatable jobs commit the rows of one reader") {
  constexpr std::size_t usual_seeds = 150;
  std::size_t seeds = 0;
  Simulation::Tally happened;
  for_each_seed(usual_seeds, [&](Random& random) {
    ++seeds;
    Simulation simulation{random, {.savepoints = true, .cluster = random.one_in(3), .repeatable = true}};
    TwinJob twins{random, simulation};
    INFO("the job's steps: ", twins.steps());
    if (random.one_in(5)) simulation.run(twins.job());
    else simulation.run_through_faults(twins.job(), [] {});
    for (const auto& [folder, rows] : twins.expected()) {
      CAPTURE(folder);
      REQUIRE(simulation.committed(folder) == rows);
    }
    for (const auto& step : twins.steps()) ++happened[step];
    for (const auto& op : simulation.metrics().operators) ++happened["sorts " + op.sorts];
    for (const auto& [what, count] : simulation.tally()) happened[what] += count;
    happened["late"] += simulation.metrics().records().late;
  });
  if (seeds < usual_seeds) return;
  for (const char* what :
       {"sorts all", "sorts behind", "late", "sessions with updates", "sliding with updates", "join",
        "tumbling in order", "timers", "broadcast", "async_map", "time given midway", "table with updates", "crash",
        "restore from an unaligned checkpoint", "run on three nodes or more"}) {
    CHECK_MESSAGE(happened[what] > 0, "no seed had this: ", std::string{what});
  }
}

}  // namespace
}  // namespace one_reader
