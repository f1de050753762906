#include "weir/harness.hpp"

#include "cluster/src/supervisor.hpp"
#include "memory_file_system.hpp"
#include "memory_store.hpp"
#include "simulated_executor.hpp"

namespace weir {
namespace detail {
namespace {

class ScriptPlayer final : public Producer {
public:
  ScriptPlayer(OperatorContext& context, Script& script) : Producer{context}, script_{script} {
    script.wake = context.wake;
    context.idle = script.idle;
  }

  void start() override { context_.emit_watermark(script_.watermark); }

  StepResult produce(std::size_t) override {
    if (script_.steps.empty()) return script_.ended ? StepResult::ended : StepResult::nothing;
    const auto before = context_.ports[0].batch->size();
    script_.steps.front()(context_);
    script_.steps.pop_front();
    context_.metrics.records.in += context_.ports[0].batch->size() - before;
    return StepResult::worked;
  }

private:
  Script& script_;
};

class Recorder final : public Operator {
public:
  Recorder(OperatorContext& context, Recording& recording) : Operator{context}, recording_{recording} {}

  std::size_t process(std::size_t, Batch& batch, std::size_t from, std::size_t to) override {
    context_.metrics.records.out += to - from;
    for (; from < to; ++from) recording_.add(batch, from, context_.watermark);
    return to;
  }

  bool fire(std::size_t) override {
    recording_.watermarks.push_back(timestamp(context_.watermark));
    return true;
  }

  void on_idle(bool idle) override {
    auto& changes = recording_.idle_changes;
    const bool was_idle = !changes.empty() && changes.back();
    if (idle != was_idle) changes.push_back(idle);
  }

private:
  Recording& recording_;
};

}  // namespace

void AnyTestInput::give(std::function<void(OperatorContext&)> step) const {
  if (script_->ended) throw Error{"this input has ended."};
  script_->steps.push_back(std::move(step));
  harness_->after_input();
}

void AnyTestInput::watermark(Timestamp time) const {
  give([script = script_.get(), mark = millis(time)](OperatorContext& context) {
    if (context.idle || mark <= script->watermark) return;
    script->watermark = mark;
    context.emit_watermark(mark);
  });
}

void AnyTestInput::set_idle(bool idle) const {
  give([script = script_.get(), idle](OperatorContext& context) {
    script->idle = idle;
    context.idle = idle;
  });
}

void AnyTestInput::end() const {
  script_->ended = true;
  harness_->after_input();
}

}  // namespace detail

struct Harness::Parts {
  void start(const Job& job) {
    // Checkpoints come only when the test asks.
    Options options{.parallelism = mode.parallelism,
                    .threads = 1,
                    .checkpoint_dir = "checkpoints",
                    .checkpoint_interval = Duration::max()};
    detail::Environment environment{.clock = &clock,
                                    .files = std::make_shared<detail::MemoryFileSystem>(),
                                    .follows_control_group = false,
                                    .metrics_interval = Duration::zero(),
                                    .announce = false};
    environment.make_stores = [](const std::string&, std::size_t) { return detail::memory_stores(); };
    environment.make_executor = [this](std::uint32_t) {
      return std::make_unique<detail::SimulatedExecutor>(clock, [](std::size_t) { return 0; });
    };
    if (mode.cramped) {
      options.batch_size = 1;
      options.credits = 1;
      environment.table_memory = 0;
    }
    supervisor.emplace(*detail::Access::graph(job), options, environment);
    attempt = &supervisor->start_attempt();
  }

  detail::SimulatedExecutor& executor() const { return static_cast<detail::SimulatedExecutor&>(attempt->executor()); }

  HarnessMode mode;
  detail::ManualClock clock;
  std::vector<std::shared_ptr<detail::Script>> scripts;
  std::optional<detail::Supervisor> supervisor;
  detail::Attempt* attempt = nullptr;
  bool gathering = false;
};

Harness::Harness(HarnessMode mode) : parts_{std::make_unique<Parts>()} { parts_->mode = mode; }
Harness::~Harness() = default;

detail::Cursor Harness::add_input(const detail::RecordType& type, const std::shared_ptr<detail::Script>& script) {
  parts_->scripts.push_back(script);
  detail::Vertex vertex{.kind = "input", .timed = true, .ports = {{"results", type}}};
  vertex.make = [script](detail::OperatorContext& context) {
    return std::make_unique<detail::ScriptPlayer>(context, *script);
  };
  return detail::Cursor::add(detail::Access::graph(job_), std::move(vertex));
}

void Harness::add_output(const detail::Cursor& stream, const std::shared_ptr<detail::Recording>& recording) {
  detail::Vertex vertex{.kind = "sink", .single = true, .uses_watermarks = true};
  vertex.make = [recording](detail::OperatorContext& context) {
    return std::make_unique<detail::Recorder>(context, *recording);
  };
  stream.then(std::move(vertex));
}

void Harness::run() {
  if (!parts_->supervisor) parts_->start(job_);
  for (const auto& script : parts_->scripts) {
    if (script->wake) script->wake();
  }
  parts_->executor().settle();
  if (const auto outcome = parts_->attempt->outcome(); outcome && outcome->kind == detail::Outcome::Kind::failed)
    throw Error{outcome->failure.error};
}

void Harness::after_input() {
  if (parts_->gathering) return;
  if (parts_->mode.restore_after_each_input) crash_and_restore();
  else run();
}

void Harness::together(const std::function<void()>& inputs) {
  parts_->gathering = true;
  inputs();
  parts_->gathering = false;
  after_input();
}

void Harness::advance_clock(Duration span) {
  run();
  const auto until = parts_->clock.steady() + span.count() * detail::nanos_per_milli;
  while (parts_->clock.steady() < until) {
    parts_->clock.advance_to(parts_->attempt->outcome() ? until : std::min(until, parts_->executor().next_alarm()));
    run();
  }
}

void Harness::set_clock(TestTime time) {
  if (parts_->supervisor && detail::millis(time.value) >= parts_->clock.wall())
    advance_clock(time.value - detail::timestamp(parts_->clock.wall()));
  else parts_->clock.set_wall(detail::millis(time.value));
}

void Harness::crash_and_restore(std::optional<std::uint32_t> parallelism) {
  run();
  if (parts_->attempt->outcome()) return;
  parts_->attempt->request_checkpoint();
  run();
  if (parallelism) parts_->supervisor->set_parallelism(*parallelism);
  parts_->attempt = &parts_->supervisor->start_attempt();
  run();
}

void Harness::finish() {
  for (const auto& script : parts_->scripts) script->ended = true;
  run();
}

JobMetrics Harness::metrics() {
  run();
  return parts_->supervisor->board().metrics();
}

}  // namespace weir
