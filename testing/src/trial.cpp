#include "trial.hpp"

#include <fmt/format.h>

#include "cluster/src/supervisor.hpp"
#include "memory_file_system.hpp"
#include "memory_store.hpp"
#include "simulated_world.hpp"

namespace weir::detail {
namespace {

/// Some day in 2023. A job that takes the date from the clock must find a plausible one.
constexpr Millis undisturbed_start = 1'700'000'000'000;
constexpr std::uint64_t most_steps_without_a_record = 2'000'000;

Life draw_life(Random& random, std::int64_t records) {
  constexpr double lives_per_second = 20;
  return {.interleaving = random.up_to(UINT32_MAX),
          .parallelism = random.up_to(4),
          .batch_size = random.up_to(std::clamp<std::int64_t>(records / 10, 4, 4096)) +
                        static_cast<std::uint32_t>(std::min<std::int64_t>(records / 200, 4096)),
          .rate = random.one_in(2) ? static_cast<double>(records + 1) * lives_per_second : 0,
          .evicts = random.one_in(4),
          .unaligned = random.one_in(3),
          .end = static_cast<Life::End>(random.between(1, 3)),
          .end_after_records = static_cast<std::uint64_t>(random.between(0, records * 2 / 3)),
          .end_after_steps = random.up_to(200)};
}

Life to_the_finish(Life life) {
  life.end = Life::End::finish;
  life.end_after_records = life.end_after_steps = 0;
  return life;
}

std::string text_of_life(const Life& life) {
  std::string text = fmt::format("parallelism {}", life.parallelism);
  if (life.batch_size != Life{}.batch_size) text += fmt::format(", batches of {}", life.batch_size);
  if (life.interleaving != 0) text += ", another interleaving";
  if (life.rate > 0) text += ", a slow source";
  if (life.evicts) text += ", all state evicted";
  if (life.unaligned) text += ", unaligned checkpoints";
  constexpr std::array ends{"", "a stop", "a crash", "a power cut that loses writes"};
  if (life.end == Life::End::finish) return text;
  return text + fmt::format(", {} after {} records", ends[static_cast<std::size_t>(life.end)], life.end_after_records);
}

/// Runs one life, on a disk that outlasts it.
class LifeRun {
public:
  LifeRun(const Life& life, const RecordedJob& job, std::shared_ptr<MemoryFileSystem> disk)
      : life_{life}, job_{job}, disk_{std::move(disk)} {}
  ~LifeRun() {
    world_.kill(node_);
    world_.run_on(&node_, [&] { supervisor_.reset(); });
  }

  /// Returns whether the job has finished.
  bool run(Millis start, bool repeatable) {
    world_.set_wall(start);
    world_.unfair = life_.interleaving % 2 == 1;
    world_.before_step = [this] { before_step(); };
    supervisor_.emplace(job_.graph(), options(repeatable), environment());
    try {
      world_.run_on(&node_, [&] { supervisor_->run(); });
    } catch (const Crash&) {
      if (life_.end == Life::End::power_cut) disk_->lose_unsynced([&] { return random_.one_in(2); });
    }
    return supervisor_->board().state() == JobState::finished;
  }

  Millis now() const { return world_.clock().wall(); }

private:
  Options options(bool repeatable) const {
    return {.parallelism = life_.parallelism,
            .threads = 1,
            .batch_size = life_.batch_size,
            .rate = life_.rate,
            .checkpoint_dir = "/checkpoints",
            .checkpoint_interval = Duration{3},
            .unaligned_after = life_.unaligned ? Duration{0} : std::chrono::hours{1},
            .repeatable = repeatable};
  }

  Environment environment() {
    Environment made{.clock = &world_.clock(),
                     .files = disk_,
                     .follows_control_group = false,
                     .steps_per_turn = 1 + static_cast<std::uint32_t>(life_.interleaving / 2 % 4),
                     .announce = false};
    made.make_executor = [this](std::uint32_t) { return world_.make_executor(node_); };
    made.make_stores = [](const std::string&, std::size_t) { return memory_stores(); };
    made.pause = [](Duration) {};
    if (life_.evicts) made.table_memory = 0;
    return made;
  }

  void before_step() {
    quiet_steps_ = std::exchange(seen_, job_.records_seen()) == job_.records_seen() ? quiet_steps_ + 1 : 0;
    if (quiet_steps_ > most_steps_without_a_record) throw Error{"the job makes no progress. Does its input end?"};
    const bool has_read_enough = job_.records_read() - read_before_ >= life_.end_after_records;
    if (life_.end == Life::End::finish || !has_read_enough || ++last_steps_ != life_.end_after_steps) return;
    if (life_.end == Life::End::stop) supervisor_->board().request_stop(JobBoard::Stop::keep_windows);
    else world_.kill(node_);
  }

  const Life& life_;
  const RecordedJob& job_;
  std::shared_ptr<MemoryFileSystem> disk_;
  Random random_{life_.interleaving};
  SimulatedWorld world_{random_};
  SimulatedNode& node_ = world_.add_node();
  std::optional<Supervisor> supervisor_;
  std::uint64_t read_before_ = job_.records_read();
  std::uint64_t seen_ = 0;
  std::uint64_t quiet_steps_ = 0;
  std::uint64_t last_steps_ = 0;
};

}  // namespace

Trial Trial::draw(std::uint64_t seed, std::uint64_t records) {
  constexpr Duration longest_shift = std::chrono::years{3};
  Random random{seed};
  Trial trial{Duration{random.between(1, longest_shift.count())}, {}};
  for (auto left = random.up_to(4); left > 0; --left)
    trial.lives.push_back(draw_life(random, static_cast<std::int64_t>(records)));
  trial.lives.back() = to_the_finish(trial.lives.back());
  return trial;
}

std::vector<Trial> Trial::simpler() const {
  std::vector<Trial> all{{.clock_shift = clock_shift}, {.lives = lives}};
  for (std::size_t i = 0; lives.size() > 1 && i < lives.size(); ++i) {
    all.push_back({clock_shift, {to_the_finish(lives[i])}});
    auto& fewer = all.emplace_back(*this).lives;
    fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(i));
    fewer.back() = to_the_finish(fewer.back());
  }
  for (std::size_t i = 0; i < lives.size(); ++i) {
    const auto without = [&](auto... faults) { ((all.emplace_back(*this).lives[i].*faults = Life{}.*faults), ...); };
    without(&Life::evicts, &Life::unaligned, &Life::parallelism, &Life::rate, &Life::interleaving, &Life::batch_size);
    if (lives[i].end == Life::End::power_cut) all.emplace_back(*this).lives[i].end = Life::End::crash;
  }
  std::erase(all, *this);
  return all;
}

std::string Trial::text() const {
  std::string text = clock_shift != Duration::zero() ? "another time on the clock; " : "";
  for (const Life& life : lives) text.append(&life == lives.data() ? "" : "; then ").append(text_of_life(life));
  return text;
}

void Trial::run(const RecordedJob& job, bool repeatable) const {
  const auto disk = std::make_shared<MemoryFileSystem>();
  Millis now = undisturbed_start + clock_shift.count();
  for (const Life& life : lives) {
    LifeRun process{life, job, disk};
    if (process.run(now, repeatable)) return;
    now = process.now();
  }
}

}  // namespace weir::detail
