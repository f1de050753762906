#include "connector.hpp"

namespace weir::detail::query {
namespace {

class CountedSource final : public AnySource {
public:
  CountedSource(std::uint64_t count, std::int64_t rows_per_second, AppendRow append)
      : count_{count}, rows_per_second_{static_cast<double>(rows_per_second)}, append_{std::move(append)} {}

  Traits traits() const override { return {.blocking = false}; }
  std::vector<std::string> splits(const SplitRequest&) override { return {"rows"}; }
  void start(InstanceContext& context) override { context_ = &context.internals(); }
  std::unique_ptr<AnyReader> open_reader(const std::string&, const std::string& position) override {
    return std::make_unique<Reader>(*this, position.empty() ? 0 : std::stoull(position));
  }

private:
  class Reader final : public AnyReader {
  public:
    Reader(const CountedSource& source, std::uint64_t next) : source_{source}, first_{next}, next_{next} {}

    std::string position() const override { return std::to_string(next_); }

    ReadStatus read_records(ReadCall& call) override {
      std::uint64_t end = next_ + std::min<std::uint64_t>(call.limit, source_.count_ - std::min(next_, source_.count_));
      if (const double rate = source_.rows_per_second_; rate > 0) {
        const double seconds = static_cast<double>(source_.context_->clock.steady() - started_) / 1e9;
        end = std::min(end, first_ + 1 + static_cast<std::uint64_t>(seconds * rate));
        if (end == next_) call.retry_after = std::max(static_cast<Nanos>(1e8 / rate), nanos_per_milli);
      }
      for (; next_ < end; ++next_) source_.append_(next_, *source_.context_, as_columns(call.batch));
      if (next_ >= source_.count_) return ReadStatus::end;
      return call.retry_after ? ReadStatus::caught_up : ReadStatus::more;
    }

  private:
    const CountedSource& source_;
    Nanos started_ = source_.context_->clock.steady();
    std::uint64_t first_;
    std::uint64_t next_;
  };

  std::uint64_t count_;
  double rows_per_second_;
  AppendRow append_;
  OperatorContext* context_ = nullptr;
};

}  // namespace

BuiltInSource counted_source(std::uint64_t count, std::int64_t rows_per_second, AppendRow append) {
  return BuiltInSource::of(CountedSource{count, rows_per_second, std::move(append)});
}

}  // namespace weir::detail::query
