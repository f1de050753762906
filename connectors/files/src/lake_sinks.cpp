// The sinks that run a PartWriter and a PartCommitter: both in each instance, or the committer in one of its own.

#include "part_committer.hpp"
#include "part_writer.hpp"
#include "state/src/snapshot.hpp"

namespace weir::detail {
namespace {

class LakeSink : public AnySink, protected SinkExtension {
public:
  explicit LakeSink(LakeSpec spec) : spec_{std::move(spec)} {}

  std::string built_in_kind() const final { return "folder"; }
  std::string describe_target() const final { return spec_.folder; }
  SinkExtension* runtime_extension() final { return this; }

  void recover(std::span<const std::string> prepared) final {
    if (committer_) committer_->recover(prepared);
  }
  void commit(std::string_view transaction) final { committer_->commit(transaction); }

protected:
  static std::vector<PartFile>* declare_unfinished(InstanceState& state) {
    return &state.list<PartFile>(std::string{unfinished_output_list_name}, Redistribution::all);
  }

  LakeSpec spec_;
  CommitterState state_;
  std::optional<PartFolder> folder_;
  std::optional<PartCommitter> committer_;
};

/// Its records are what the writers hand over.
class CommittingSink final : public LakeSink {
public:
  using LakeSink::LakeSink;

  void open(InstanceContext& context) override {
    const std::string& name = context.name();
    folder_.emplace(spec_.folder, context, name.substr(0, name.rfind(committer_suffix)));
    committer_.emplace(spec_, *folder_, context.internals(), state_);
  }

  void write_batch(Batch& batch, std::size_t from, std::size_t to) override {
    for (std::size_t i = from; i < to; ++i)
      committer_->take(from_bytes<std::vector<PartFile>>(values_of<std::string>(batch)[i]));
  }

  std::string prepare(CheckpointId /*id*/) override { return committer_->prepare(); }

private:
  void declare_state(InstanceState& state) override {
    state_.unfinished = declare_unfinished(state);
    if (spec_.success)
      state_.unmarked = &state.list<std::pair<std::string, Millis>>("unmarked partitions", Redistribution::all);
  }
};

class WritingSink final : public LakeSink {
public:
  using LakeSink::LakeSink;

  void open(InstanceContext& context) override {
    context_ = &context.internals();
    folder_.emplace(spec_.folder, context, context.name());
    writer_.emplace(spec_, *folder_, context);
    if (!spec_.has_committer()) committer_.emplace(spec_, *folder_, *context_, state_);
  }

  void write_batch(Batch& batch, std::size_t from, std::size_t to) override { writer_->write(batch, from, to); }

  std::string prepare(CheckpointId id) override {
    hand_over();
    writer_->passed(id);
    return committer_ ? committer_->prepare() : "";
  }

  void abort() override {
    if (writer_) writer_->abort();
  }

private:
  void declare_state(InstanceState& state) override {
    if (!spec_.has_committer()) state_.unfinished = declare_unfinished(state);
  }
  bool needs_timestamps() const override { return spec_.time_partition != TimePartition::none; }
  bool uses_watermarks() const override {
    return spec_.success && spec_.success->domain == TimeDomain::event &&
           (needs_timestamps() || spec_.success->time_of);
  }
  MakeCommitter committer() const override {
    if (!spec_.has_committer()) return nullptr;
    return [spec = spec_] { return std::make_unique<CommittingSink>(spec); };
  }
  /// Nothing can be emitted later.
  void finish() override { hand_over(); }

  void hand_over() {
    std::vector<PartFile> files = writer_->hand_over();
    if (committer_) committer_->take(std::move(files));
    else if (!files.empty()) Output<std::string>{context_->ports[committer_port]}.push(to_bytes(files), min_time);
  }

  OperatorContext* context_ = nullptr;
  std::optional<PartWriter> writer_;
};

}  // namespace

BuiltInSink::Factory lake_sinks(LakeSpec spec) {
  return [spec = std::move(spec)] { return std::make_unique<WritingSink>(spec); };
}

}  // namespace weir::detail
