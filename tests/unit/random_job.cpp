// Every record's `time` field is its timestamp, and is odd. Window sizes are even and session gaps odd, which keeps
// results' times odd too. So no record falls exactly on the end of a session, where speed would decide if it joins.
#include "random_job.hpp"

#include "random_job_functions.hpp"
#include "window_model.hpp"

namespace random_job {

using weir::Duration;

namespace {

/// Streams longer than this feed no operator that could make them much longer.
constexpr std::size_t most_records_to_multiply = 60;

Events draw_split(Random& random, Int count, Int disorder) {
  Events events;
  const Int keys = random.between(1, 5);
  for (Int now = random.between(-10, 10); std::ssize(events) < count; now += random.between(0, 2)) {
    if (random.one_in(15)) now += random.between(0, 30);
    const Int lag = random.one_in(3) ? random.between(0, disorder / 2) : 0;
    events.push_back({key_named(random.between(1, keys)), random.between(0, 99), 2 * (now - lag) + 1});
  }
  return events;
}

Events each_to_many(const Events& events, const EventToMany& fn) {
  Events results;
  for (const Event& event : events) std::ranges::copy(fn(event), std::back_inserter(results));
  return results;
}

Events each_to_one(Events events, const EventToOne& fn) {
  for (Event& event : events) event = fn(event);
  return events;
}

Events pairs_where(const Events& lefts, const Events& rights, const std::function<bool(Int, Int)>& times_match,
                   const PairToOne& fn) {
  Events pairs;
  for (const Event& left : lefts) {
    for (const Event& right : rights) {
      if (left.key == right.key && times_match(left.time, right.time)) pairs.push_back(fn(left, right));
    }
  }
  return pairs;
}

/// The sum of the values up to `time`: of one key's events, or without a key of all.
Int total_until(const Events& events, Int time, const std::optional<std::string>& key) {
  Int total = 0;
  for (const Event& event : events) total += event.time <= time && (!key || event.key == *key) ? event.value : 0;
  return total;
}

}  // namespace

RandomJob::RandomJob(Random& random, Simulation& simulation) : random_{random}, simulation_{simulation} {
  constexpr std::array operators{&RandomJob::add_map,
                                 &RandomJob::add_map,
                                 &RandomJob::add_filter,
                                 &RandomJob::add_flat_map,
                                 &RandomJob::add_union,
                                 &RandomJob::add_async_call,
                                 &RandomJob::add_async_call,
                                 &RandomJob::add_process_function,
                                 &RandomJob::add_broadcast_state,
                                 &RandomJob::add_interval_join,
                                 &RandomJob::add_window_join,
                                 &RandomJob::add_window_on_time,
                                 &RandomJob::add_window_on_time,
                                 &RandomJob::add_window_with_late_records};
  add_source_on_time();
  if (random.one_in(2)) add_source_on_time();
  for (auto left = random.up_to(4); left > 0; --left) (this->*operators[random.index(operators.size())])();
  add_sinks();
}

std::map<std::string, Lines> RandomJob::expected(const Progress& progress) const {
  Known known{progress};
  for (const Flow& flow : flows_) known.streams.push_back(flow.model(known));
  std::map<std::string, Lines> folders;
  for (const auto& [folder, flow] : outputs_) {
    Lines lines;
    for (const Event& event : known.streams[flow]) lines.push_back(weir::to_json(event));
    folders[folder] = sorted(std::move(lines));
  }
  return folders;
}

std::size_t RandomJob::add(const std::string& kind, const std::vector<std::size_t>& inputs, weir::Stream<Event> stream,
                           Model model) {
  Flow flow{std::move(stream), std::move(model)};
  description_ += '\n' + std::to_string(flows_.size()) + ": " + kind;
  for (const auto input : inputs) {
    flows_[input].used = true;
    flow.on_time = flow.on_time && flows_[input].on_time;
    description_ += ' ' + std::to_string(input);
  }
  whole_.streams.push_back(flow.model(whole_));
  if (!whole_.streams.back().empty()) kinds_.insert(kind);
  flows_.push_back(std::move(flow));
  return flows_.size() - 1;
}

/// Prefers a stream that nothing reads yet, which makes chains. The first source fits every need.
std::size_t RandomJob::pick(const std::function<bool(std::size_t)>& fits) {
  std::vector<std::size_t> candidates;
  for (std::size_t flow = 0; flow < flows_.size(); ++flow) {
    if (fits(flow)) candidates.insert(candidates.end(), flows_[flow].used ? 1 : 5, flow);
  }
  const auto picked = candidates[random_.index(candidates.size())];
  flows_[picked].used = true;
  return picked;
}

std::size_t RandomJob::pick_any() {
  return pick([&](std::size_t flow) { return whole_.streams[flow].size() <= 2 * most_records_to_multiply; });
}

std::size_t RandomJob::pick_on_time() {
  return pick([&](std::size_t flow) {
    return flows_[flow].on_time && whole_.streams[flow].size() <= most_records_to_multiply;
  });
}

std::size_t RandomJob::add_source(const std::vector<Events>& splits, Int disorder) {
  ListSource::Splits named;
  for (const Events& split : splits) {
    named[std::to_string(flows_.size()) + '.' + std::to_string(named.size())] = split;
    records_ += split.size();
  }
  const auto source =
      job_.read(ListSource{named, random_.up_to(8)}, weir::event_time(&Event::time).disorder(Duration{disorder}));
  return add(splits.size() > 1 ? "source of several splits" : "source", {}, source, [named](const Known& known) {
    Events events;
    for (const auto& [name, split] : named) {
      const auto read = known.progress.find(name);
      std::copy_n(split.begin(), read == known.progress.end() ? split.size() : read->second,
                  std::back_inserter(events));
    }
    return events;
  });
}

void RandomJob::add_source_on_time() {
  const Int disorder = random_.between(0, 12);
  std::vector<Events> splits(random_.up_to(3));
  for (Events& split : splits) split = draw_split(random_, random_.between(0, 40 / std::ssize(splits)), disorder);
  add_source(splits, disorder);
}

void RandomJob::add_window_with_late_records() {
  const Int disorder = random_.between(0, 6);
  const auto source = add_source({draw_split(random_, random_.between(10, 30), 40)}, disorder);
  flows_[source].on_time = false;
  add_window(source, disorder);
}

void RandomJob::add_window_on_time() { add_window(pick_on_time(), std::nullopt); }

std::size_t RandomJob::add_window(std::size_t input, std::optional<Int> disorder_of_late_input) {
  const bool has_late_records = disorder_of_late_input.has_value();
  const auto kind = static_cast<WindowModel::Kind>(random_.between(0, 2));
  const auto path = static_cast<Path>(random_.between(0, kind == WindowModel::Kind::session ? 1 : 2));
  const Int slide = 2 * random_.between(1, 6);
  WindowModel windows{.kind = kind, .size = slide, .slide = slide, .disorder = disorder_of_late_input.value_or(0)};
  if (kind == WindowModel::Kind::sliding) windows.size += 2 * random_.between(1, slide);
  if (kind == WindowModel::Kind::session) windows.size -= 1;
  if (has_late_records && random_.one_in(2)) windows.lateness = random_.between(1, 20);

  const auto follow = [=](const Known& known) {
    Events events = known.streams[input];
    if (!has_late_records) std::ranges::sort(events, {}, &Event::time);
    return windows.follow(events);
  };
  const auto sums = sum_in_windows(stream(input), windows, path);
  const auto to_event = [](const WindowSum& sum) { return Event{sum.key, sum.value, millis(sum.window.last())}; };
  const std::string name = std::array{"tumbling", "sliding", "session"}.at(static_cast<std::size_t>(kind));
  const auto* engine =
      std::array{" window", " window with a trigger", " window with a combiner"}.at(static_cast<std::size_t>(path));
  const auto results = add(name + engine, {input}, sums.map(to_event), [follow](const Known& known) {
    Events events;
    for (const auto& fired : follow(known).fired) events.push_back({fired.key, fired.sum, fired.end - 1});
    return events;
  });
  if (has_late_records)
    add("late output", {input}, sums.late(), [follow](const Known& known) { return follow(known).late; });
  return results;
}

void RandomJob::add_map() {
  const auto input = pick_any();
  const EventToOne fn = [salt = random_.between(1, 9)](const Event& event) {
    return Event{key_named(event.value % salt), event.value + salt, event.time};
  };
  const auto model = [=](const Known& known) { return each_to_one(known.streams[input], fn); };
  const auto route = random_.between(1, 3);
  if (route == 1) {
    add("map", {input}, stream(input).map(fn), model);
  } else if (route == 2) {
    add("rebalance", {input}, stream(input).rebalance().map(fn), model);
  } else {
    // Each instance passes every record on, so their number must not change.
    add("broadcast", {input}, stream(input).broadcast().map(fn).parallelism(2), [=](const Known& known) {
      return each_to_many(model(known), [](const Event& event) { return Events(2, event); });
    });
  }
}

void RandomJob::add_filter() {
  const auto input = pick_any();
  const auto keep = [divisor = random_.between(2, 4)](const Event& event) { return event.value % divisor != 0; };
  add("filter", {input}, stream(input).filter(keep), [=](const Known& known) {
    return each_to_many(known.streams[input], [&](const Event& event) { return Events(keep(event) ? 1 : 0, event); });
  });
}

void RandomJob::add_flat_map() {
  const auto input = pick_any();
  const EventToMany fn = [](const Event& event) {
    Events events;
    for (Int copy = 0; copy < event.value % 4; ++copy) events.push_back({event.key, event.value + copy, event.time});
    return events;
  };
  add("flat_map", {input}, stream(input).flat_map(fn),
      [=](const Known& known) { return each_to_many(known.streams[input], fn); });
}

void RandomJob::add_union() {
  const auto left = pick_any();
  const auto right = pick_any();
  add("union", {left, right}, stream(left).union_with(stream(right)), [=](const Known& known) {
    Events events = known.streams[left];
    events.insert(events.end(), known.streams[right].begin(), known.streams[right].end());
    return events;
  });
}

void RandomJob::add_async_call() {
  const auto input = pick_any();
  const weir::AsyncOptions options{.capacity = random_.up_to(12),
                                   .ordered = random_.one_in(2),
                                   .timeout = FlakyService::timeout,
                                   .retries = random_.up_to(3) - 1,
                                   .retry_delay = 1ms};
  const auto replies = stream(input).async_map<Event>(FlakyService{&random_, &simulation_}, options);
  add(options.ordered ? "ordered async call" : "unordered async call", {input}, replies,
      [=](const Known& known) { return each_to_one(known.streams[input], FlakyService::answer); });
}

void RandomJob::add_process_function() {
  const auto input = pick_on_time();
  const auto totals = keyed(stream(input)).process<Event>(RunningTotal{});
  add("process function", {input}, totals, [=](const Known& known) {
    const Events& events = known.streams[input];
    std::set<std::pair<std::string, Int>> timers;
    for (const Event& event : events) timers.emplace(event.key, event.time);
    Events results;
    for (const auto& [key, time] : timers) results.push_back({key, total_until(events, time, key), time});
    return results;
  });
  add("side output", {input}, totals.side(RunningTotal::large_values), [=](const Known& known) {
    Events events = known.streams[input];
    std::erase_if(events, std::not_fn(RunningTotal::is_large));
    return events;
  });
}

void RandomJob::add_broadcast_state() {
  const auto left = pick_on_time();
  const auto right = pick_on_time();
  const auto results = keyed(stream(left)).connect(stream(right)).process<Event>(AddBroadcastTotal{});
  add("broadcast state", {left, right}, results, [=](const Known& known) {
    return each_to_one(known.streams[left], [&](const Event& event) {
      return Event{event.key, event.value + total_until(known.streams[right], event.time, std::nullopt), event.time};
    });
  });
}

void RandomJob::add_interval_join() {
  const auto left = pick_on_time();
  const auto right = pick_on_time();
  const Int lower = random_.between(-6, 2);
  const Int upper = lower + random_.between(0, 6);
  const PairToOne fn = [](const Event& one, const Event& other) {
    return Event{one.key, one.value * 3 + other.value, std::max(one.time, other.time)};
  };
  const auto within = [=](Int one, Int other) { return one + lower <= other && other <= one + upper; };
  const auto pairs =
      keyed(stream(left)).interval_join(keyed(stream(right)), weir::between(Duration{lower}, Duration{upper}), fn);
  add("interval join", {left, right}, pairs,
      [=](const Known& known) { return pairs_where(known.streams[left], known.streams[right], within, fn); });
}

void RandomJob::add_window_join() {
  const auto left = pick_on_time();
  const auto right = pick_on_time();
  const Int size = 2 * random_.between(1, 4);
  const auto window_end = [size](Int time) { return time - (time % size + size) % size + size; };
  const PairToOne fn = [=](const Event& one, const Event& other) {
    return Event{one.key, one.value * 3 + other.value, window_end(one.time) - 1};
  };
  const auto together = [=](Int one, Int other) { return window_end(one) == window_end(other); };
  const auto pairs = keyed(stream(left)).connect(keyed(stream(right))).window(weir::tumbling(Duration{size})).join(fn);
  add("window join", {left, right}, pairs,
      [=](const Known& known) { return pairs_where(known.streams[left], known.streams[right], together, fn); });
}

void RandomJob::add_sinks() {
  for (std::size_t flow = 0; flow < flows_.size(); ++flow) {
    if (flows_[flow].used) continue;
    const auto folder = "/stream-" + std::to_string(flow);
    stream(flow).write(weir::directory(folder));
    outputs_[folder] = flow;
  }
}

}  // namespace random_job
