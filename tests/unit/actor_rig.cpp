#include "actor_rig.hpp"

#include <sstream>

#include "testing/src/memory_store.hpp"

namespace actor_rig {
namespace {

/// Weir cannot know that it merges exactly, so it is pre-aggregated only on request.
struct OwnSum {
  using Accumulator = Int;
  static void add(Int& sum, const Event& event) { sum += event.value; }
  static void merge(Int& sum, Int other) { sum += other; }
  static Int result(Int sum) { return sum; }
};

weir::Job job_for(const Setup& setup) {
  weir::Job job{"rig"};
  const auto time = weir::event_time(&Event::time);
  const auto left = job.read(weir::records(setup.events), time);
  const auto right = job.read(weir::records(std::vector<Event>{}), time);
  const auto windows = left.union_with(right).key_by(&Event::key).window(weir::tumbling(10ms));
  const auto sums = setup.two_stages ? windows.aggregate_in_two_stages(OwnSum{}) : windows.aggregate(OwnSum{});
  sums.write(weir::directory("/out"));
  return job;
}

weir::Options with_two_instances(weir::Options options) {
  options.parallelism = 2;
  return resolve(options);
}

std::string describe(const message::Data& data) {
  const Batch& batch = *data.batch;
  if (data.combined) return std::to_string(batch.size()) + " partials";
  std::string text = "records";
  auto mark = batch.marks().begin();
  for (std::size_t index = 0; index <= batch.size(); ++index) {
    for (; mark != batch.marks().end() && mark->position == index; ++mark)
      text += " ^" + std::to_string(mark->watermark);
    if (index < batch.size()) text += ' ' + std::to_string(batch.times()[index]);
  }
  return text;
}

std::string describe(const message::Watermark& watermark) { return "watermark " + std::to_string(watermark.time); }
std::string describe(const message::Status& status) { return status.idle ? "idle" : "active"; }
std::string describe(const message::End&) { return "end"; }
std::string describe(const Barrier& barrier) {
  return (barrier.last ? "last barrier " : "barrier ") + std::to_string(barrier.id.number);
}
std::string describe(const message::OnChannel& sent) {
  return std::visit([](const auto& item) { return describe(item); }, sent.item);
}
std::string describe(const message::Credit& credit) {
  if (!credit.floor) return "credit without a floor";
  return *credit.floor == min_time ? "credit" : "credit with floor " + std::to_string(*credit.floor);
}
std::string describe(const GroupProgress& slowest) { return "slowest " + weir::to_json(slowest); }
std::string describe(const message::GoOn& go_on) { return "go on after " + std::to_string(go_on.checkpoint); }
std::string describe(const message::Hurry& hurry) { return "hurry " + std::to_string(hurry.checkpoint); }
std::string describe(const message::Commit& commit) { return "commit " + std::to_string(commit.id.number); }
std::string describe(const message::Pause& pause) { return pause.paused ? "pause" : "resume"; }
std::string describe(const message::Drain&) { return "drain"; }
std::string describe(const message::Started&) { return "started"; }
std::string describe(const message::Saved& saved) { return "saved " + std::to_string(saved.checkpoint); }
std::string describe(const message::Committed& done) { return "committed " + std::to_string(done.checkpoint); }
std::string describe(const message::Finished&) { return "finished"; }
std::string describe(const message::Progress&) { return "progress"; }
std::string describe(const message::Failed& failure) { return "failed: " + failure.error; }
std::string describe(const message::MayStart&) { return "may start"; }
std::string describe(const message::AtPresentEnd&) { return "at the present end"; }
std::string describe(const message::InputEnded&) { return "input ended"; }
std::string describe(const message::Encoded&) { return "encoded"; }
std::string describe(const message::Stored&) { return "stored"; }
std::string describe(const message::Published&) { return "published"; }
std::string describe(const message::Wake&) { return "wake"; }

}  // namespace

std::string text_of(const message::Data& data) { return describe(data); }

Lines Post::take(ActorId to) {
  Lines lines;
  for (const auto& message : take_messages(to))
    lines.push_back(std::visit([](const auto& held) { return describe(held); }, message));
  return lines;
}

void Post::do_offloaded_work() {
  for (const auto& work : std::exchange(offloaded_, {})) work();
}

Rig::Rig(Setup setup)
    : job{job_for(setup)},
      options{with_two_instances(setup.options)},
      environment{.clock = &clock, .files = disk},
      start{.files = disk, .manifest = {.job = "rig", .run = "run", .id = {1, 0}}},
      plan{*Access::graph(job), options, start.manifest},
      board{"rig", clock, !options.checkpoint_dir.empty()} {
  if (!options.checkpoint_dir.empty()) {
    folder.emplace(disk, options.checkpoint_dir, options.checkpoints_kept);
    folder->claim_epoch();
    folder->start_from(start);
  }
  // NOLINTNEXTLINE(modernize-make-unique): an aggregate that cannot be moved.
  services.reset(new Services{plan, options, environment, board, start, folder ? &*folder : nullptr, post, nullptr,
                              MemoryPlan::of(plan, options, 0, 0), memory_stores()});
}

std::string Rig::key_for(ActorId window) const {
  const KeyRange owned = KeyRange::of(plan.instance_of(window), 2);
  std::string key = "a";
  while (!owned.contains(key_group_of(hash_key(key)))) key += 'a';
  return key;
}

BatchPtr events_at(const std::string& times, const std::string& key) {
  auto batch = std::make_unique<BatchOf<Event>>();
  std::istringstream words{times};
  for (std::string word; words >> word;) {
    if (word.starts_with('^')) batch->mark(batch->size(), std::stoll(word.substr(1)));
    else batch->push(Event{key, 1, std::stoll(word)}, std::stoll(word));
  }
  partition_by<Event>(&Event::key).tag(*batch);
  return batch;
}

message::OnChannel records_on(std::uint32_t channel, const std::string& times, const std::string& key) {
  return {.channel = channel, .credited = true, .item = message::Data{events_at(times, key)}};
}

message::OnChannel signal_on(std::uint32_t channel, decltype(message::OnChannel::item) item) {
  return {.channel = channel, .credited = false, .item = std::move(item)};
}

}  // namespace actor_rig
