#include "job_board.hpp"

#include "core/src/excerpt.hpp"
#include "core/src/secrets.hpp"
#include "restored_metrics.hpp"

namespace weir::detail {
namespace {

double seconds(Nanos nanos) { return static_cast<double>(nanos) / 1e9; }

/// An actor that is stuck in a call cannot count its own mailbox, but its senders know the credits that they spent.
void count_mail_from_senders(JobMetrics& job) {
  std::map<std::string_view, std::vector<std::uint32_t>> sent;
  for (const auto& op : job.operators) sent[op.name].resize(op.actors.size());
  for (auto& op : job.operators) {
    for (auto& actor : op.actors) {
      if (actor.activity == Activity::busy)
        actor.mailbox_depth = std::max(actor.mailbox_depth, sent[op.name][actor.instance]);
      for (const auto& channel : actor.outputs) sent.at(channel.peer).at(channel.instance) += channel.credits_used;
    }
  }
}

void count_results(JobMetrics& job) {
  // Operators are listed upstream first.
  std::set<std::string_view> with_results;
  for (const auto& op : job.operators) {
    const auto brings_results = [&](const InputEdge& input) {
      return input.output != "rejected" && !input.output.starts_with("late") && with_results.contains(input.from);
    };
    if (!op.inputs.empty() && std::ranges::none_of(op.inputs, brings_results)) continue;
    with_results.insert(op.name);
    if (op.kind != "sink") continue;
    for (const auto& actor : op.actors) {
      job.results += actor.records.out;
      job.committed_results += std::min(actor.committed_records, actor.records.out);
    }
  }
}

void mask_secrets(JobMetrics& job) {
  const auto mask = [](auto&... texts) { ((texts = masked(texts)), ...); };
  mask(job.name, job.last_error, job.coordinator_page);
  for (auto& node : job.nodes) mask(node);
  for (auto& checkpoint : job.checkpoints) mask(checkpoint.error);
  for (auto& op : job.operators) {
    mask(op.description);
    for (auto& actor : op.actors) {
      mask(actor.node);
      for (auto& split : actor.splits) mask(split.name);
      for (auto& finding : actor.findings) mask(finding.summary, finding.evidence, finding.remedy);
      for (auto& row : actor.recent_rows) mask(row.where, row.cause, row.text);
    }
  }
}

std::string backlog_unit_of(const Vertex& vertex) {
  const std::string kind = vertex.source && !vertex.owner.empty() ? vertex.owner.front() : "";
  return kind == "files" ? "bytes" : kind == "Kafka" ? "messages" : "";
}

std::string route_name(Route route) {
  return std::array{"direct", "rebalance", "keyed", "broadcast"}.at(static_cast<std::size_t>(route));
}

}  // namespace

void MetricsCell::publish(const ActorMetrics& metrics) {
  const std::lock_guard lock{mutex_};
  metrics_ = metrics;
}

void MetricsCell::enter(Activity activity, Nanos now) {
  const std::lock_guard lock{mutex_};
  spent_[static_cast<std::size_t>(activity_)] += now - since_;
  activity_ = activity;
  since_ = now;
}

ActorMetrics MetricsCell::read(Nanos now) const {
  const std::lock_guard lock{mutex_};
  const auto time_in = [&](Activity activity) {
    return seconds(spent_[static_cast<std::size_t>(activity)] +
                   (activity == activity_ && !mirrored_ ? std::max<Nanos>(now - since_, 0) : 0));
  };
  ActorMetrics metrics = metrics_;
  metrics.activity = activity_;
  metrics.busy_seconds = time_in(Activity::busy);
  metrics.idle_seconds = time_in(Activity::idle) + time_in(Activity::finished);
  metrics.backpressured_seconds = time_in(Activity::backpressured);
  return metrics;
}

void MetricsCell::mirror(const ActorMetrics& metrics, Nanos now) {
  const std::lock_guard lock{mutex_};
  const auto spend = [&](Activity activity, double time) {
    spent_[static_cast<std::size_t>(activity)] = static_cast<Nanos>(time * 1e9);
  };
  metrics_ = metrics;
  activity_ = std::min(metrics.activity, Activity::finished);
  since_ = now;
  spend(Activity::busy, metrics.busy_seconds);
  spend(Activity::idle, metrics.idle_seconds);
  spend(Activity::finished, 0);
  spend(Activity::backpressured, metrics.backpressured_seconds);
  mirrored_ = true;
}

JobBoard::JobBoard(std::string job, const Clock& clock, bool checkpointing) : clock_{clock}, started_{clock.steady()} {
  job_.name = std::move(job);
  job_.checkpointing = checkpointing;
}

JobMetrics JobBoard::metrics() const {
  const std::lock_guard lock{mutex_};
  JobMetrics job = job_;
  const Nanos now = clock_.steady();
  job.now = timestamp(clock_.wall());
  if (!over()) job.uptime_seconds = seconds(now - started_);
  ActorId id = coordinator_id;
  for (auto& op : job.operators) {
    for (std::uint32_t instance = 0; instance < op.actors.size(); ++instance) {
      op.actors[instance] = cells_[++id]->read(now);
      op.actors[instance].instance = instance;
      if (!job.nodes.empty()) op.actors[instance].node = job.nodes[instance % job.nodes.size()];
    }
  }
  count_mail_from_senders(job);
  count_results(job);
  mask_secrets(job);
  for (auto& checkpoint : job.checkpoints) {
    if (checkpoint.in_progress) checkpoint.duration = job.now - checkpoint.started;
  }
  return job;
}

JobState JobBoard::state() const {
  const std::lock_guard lock{mutex_};
  return job_.state;
}

void JobBoard::request_stop(Stop how) {
  const std::lock_guard lock{mutex_};
  if (stop_ == Stop::no || how == Stop::cancel) stop_ = how;
  if (wake_) wake_();
}

void JobBoard::request_savepoint(SavepointRequest request) {
  const std::lock_guard lock{mutex_};
  if (over()) return request.done({}, "the job has ended");
  savepoints_.push_back(std::move(request));
  if (wake_) wake_();
}

bool JobBoard::laid_out() const {
  const std::lock_guard lock{mutex_};
  return !job_.operators.empty();
}

std::vector<std::shared_ptr<MetricsCell>> JobBoard::lay_out(const Plan& plan, bool coordinates) {
  constexpr std::size_t most_sql_shown = 64 << 10;
  const std::lock_guard lock{mutex_};
  obstacle_.reset();
  ++job_.attempt;
  job_.sql = excerpt(masked(plan.graph().sql), most_sql_shown);
  job_.operators.clear();
  job_.repeatable = plan.repeatable();
  const auto& vertices = plan.graph().vertices;
  for (std::size_t index = 0; index < vertices.size(); ++index) {
    const Vertex& vertex = vertices[index];
    auto& op = job_.operators.emplace_back(
        OperatorMetrics{.name = plan.stages()[index].name,
                        .kind = vertex.kind,
                        .description = vertex.caption.empty() ? vertex.signature : vertex.caption,
                        .timed = vertex.timed,
                        .uses_watermarks = vertex.uses_watermarks,
                        .window_overlap = vertex.window_overlap});
    const Placing sorts = plan.stages()[index].ordering.sorts;
    if (sorts != Placing::none) op.sorts = sorts == Placing::all ? "all" : "behind";
    op.disorder = vertex.time.fixed_disorder();
    op.backlog_unit = backlog_unit_of(vertex);
    for (const auto& edge : vertex.inputs)
      op.inputs.push_back({plan.stages()[edge.from.vertex].name, vertices[edge.from.vertex].ports[edge.from.port].name,
                           route_name(edge.from.route)});
    op.actors.resize(plan.stages()[index].parallelism);
  }
  cells_.resize(plan.actors());
  for (auto& cell : cells_) cell = std::make_shared<MetricsCell>();
  for (ActorId id = coordinator_id + 1; coordinates && id < plan.actors(); ++id)
    cells_[id]->publish(restored_metrics(plan.stages()[plan.stage_of(id)], plan.instance_of(id)));
  return cells_;
}

void JobBoard::listen(std::function<void()> wake) {
  const std::lock_guard lock{mutex_};
  wake_ = std::move(wake);
}

JobBoard::Stop JobBoard::stop_requested() const {
  const std::lock_guard lock{mutex_};
  return stop_;
}

std::optional<SavepointRequest> JobBoard::take_savepoint_request() {
  const std::lock_guard lock{mutex_};
  if (savepoints_.empty()) return std::nullopt;
  auto request = std::move(savepoints_.front());
  savepoints_.pop_front();
  return request;
}

void JobBoard::set_state(JobState state, const std::string& error) {
  const std::lock_guard lock{mutex_};
  job_.state = state;
  job_.uptime_seconds = seconds(clock_.steady() - started_);
  if (!error.empty()) {
    job_.last_error = error;
    job_.last_error_at = timestamp(clock_.wall());
  }
  if (state == JobState::restarting) ++job_.restarts;
  if (state == JobState::restarting || over())
    std::erase_if(job_.checkpoints, [](const auto& checkpoint) { return checkpoint.in_progress; });
  if (!over()) return;
  for (const auto& request : std::exchange(savepoints_, {})) request.done({}, "the job has ended");
}

void JobBoard::set_nodes(std::vector<std::string> nodes) {
  const std::lock_guard lock{mutex_};
  job_.nodes = std::move(nodes);
}

void JobBoard::set_obstacle(Finding obstacle) {
  const std::lock_guard lock{mutex_};
  obstacle_ = std::move(obstacle);
}

std::optional<Finding> JobBoard::obstacle() const {
  const std::lock_guard lock{mutex_};
  return over() ? std::nullopt : obstacle_;
}

void JobBoard::set_page(std::string address) {
  const std::lock_guard lock{mutex_};
  page_ = std::move(address);
}

std::string JobBoard::page() const {
  const std::lock_guard lock{mutex_};
  return page_;
}

void JobBoard::set_worker(std::string coordinator_page) {
  const std::lock_guard lock{mutex_};
  job_.worker = true;
  job_.coordinator_page = std::move(coordinator_page);
}

void JobBoard::set_rescale_wanted(bool wanted) {
  const std::lock_guard lock{mutex_};
  rescale_wanted_ = wanted;
  if (wanted && wake_) wake_();
}

ActorMetrics JobBoard::read(ActorId id) const {
  const std::lock_guard lock{mutex_};
  return cells_.at(id)->read(clock_.steady());
}

void JobBoard::mirror(ActorId id, const ActorMetrics& metrics) {
  const std::lock_guard lock{mutex_};
  if (id < cells_.size()) cells_[id]->mirror(metrics, clock_.steady());
}

void JobBoard::set_restored_records(std::uint64_t records) {
  const std::lock_guard lock{mutex_};
  job_.restored_records = records;
}

void JobBoard::note_checkpoint(const CheckpointMetrics& checkpoint) {
  constexpr std::size_t remembered = 100;
  const std::lock_guard lock{mutex_};
  auto& history = job_.checkpoints;
  const auto known = std::ranges::find(history, checkpoint.id, &CheckpointMetrics::id);
  if (known != history.end()) *known = checkpoint;
  else history.push_back(checkpoint);
  if (history.size() > remembered) history.erase(history.begin());
  if (!checkpoint.in_progress) ++(checkpoint.error.empty() ? job_.checkpoints_completed : job_.checkpoints_failed);
}

}  // namespace weir::detail
