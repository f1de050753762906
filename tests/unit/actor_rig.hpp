// What a test of one part of an actor needs around it: a small plan, and an executor that only keeps what is sent.
#pragma once

#include <map>

#include "actors/src/services.hpp"
#include "support.hpp"
#include "testing/src/memory_file_system.hpp"

namespace actor_rig {

using namespace weir::detail;

/// The job's tasks. Two sources feed two instances of a tumbling window of 10 ms, each with its sink.
inline constexpr ActorId left_source = 1;
inline constexpr ActorId right_source = 2;
inline constexpr ActorId first_window = 3;
inline constexpr ActorId second_window = 4;
inline constexpr ActorId first_sink = 5;
inline constexpr ActorId last_task = 6;

class Post final : public Executor {
public:
  void start(const std::vector<Actor*>&) override {}
  void send(ActorId, ActorId to, Message message) override { sent_[to].push_back(std::move(message)); }
  void offload(ActorId, std::function<void()> work) override { offloaded_.push_back(std::move(work)); }
  void offload_transfer(ActorId owner, std::function<void()> work) override { offload(owner, std::move(work)); }
  void run() override {}
  void halt() override {}

  std::vector<Message> take_messages(ActorId to) { return std::exchange(sent_[to], {}); }
  /// The same as text, such as "records 1 2 ^5 7": records by their times, and a watermark between them.
  Lines take(ActorId to);
  void do_offloaded_work();

private:
  std::map<ActorId, std::vector<Message>> sent_;
  std::vector<std::function<void()>> offloaded_;
};

struct Setup {
  weir::Options options{};
  /// The sources pre-aggregate for the window.
  bool two_stages = false;
  /// What the left source reads.
  std::vector<Event> events{};
};

struct Rig {
  explicit Rig(Setup setup = {});

  /// The key of an event that goes to `window`.
  std::string key_for(ActorId window) const;

  weir::Job job;
  weir::Options options;
  ManualClock clock;
  Post post;
  std::shared_ptr<MemoryFileSystem> disk = std::make_shared<MemoryFileSystem>();
  Environment environment;
  StoredCheckpoint start;
  Plan plan;
  JobBoard board;
  std::optional<CheckpointFolder> folder;
  std::unique_ptr<Services> services;
  weir::ActorMetrics metrics;
};

/// Reads text such as "1 2 ^5 7", the same way round as `Post::take`.
BatchPtr events_at(const std::string& times, const std::string& key = "a");
std::string text_of(const message::Data& data);

/// As they arrive on a task's `channel`.
message::OnChannel records_on(std::uint32_t channel, const std::string& times, const std::string& key = "a");
message::OnChannel signal_on(std::uint32_t channel, decltype(message::OnChannel::item) item);
inline Barrier barrier(std::uint64_t number) { return {.id = {1, number}, .saves = true}; }

}  // namespace actor_rig
