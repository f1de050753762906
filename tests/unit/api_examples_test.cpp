// The examples of docs/api.md.
#include <doctest/doctest.h>

#include <set>
#include <weir/harness.hpp>

namespace api_examples {
namespace {

using namespace std::chrono_literals;

struct Payment {
  std::string account;
  std::int64_t cents = 0;
};
WEIR_RECORD(Payment, account, cents);

constexpr weir::SideOutput<Payment> refused{"refused"};

struct Screen {
  std::set<std::string>* frozen = nullptr;

  void open(weir::KeyedSetup<std::string>& setup) { frozen = &setup.broadcast_state<std::set<std::string>>("frozen"); }

  void on_left(const Payment& payment, weir::KeyedContext<std::string, Payment>& context) const {
    if (frozen->contains(context.key())) context.emit(refused, payment);
    else context.emit(payment);
  }

  void on_right(const std::string& account, weir::Context<Payment>&) const { frozen->insert(account); }
};

TEST_CASE("the reference's broadcast state and side output") {
  for (const auto mode : weir::HarnessMode::all()) {
    weir::Harness harness{mode};
    auto payments = harness.input<Payment>();
    auto freezes = harness.input<std::string>();

    auto accepted = payments.key_by(&Payment::account).connect(freezes).process<Payment>(Screen{});
    auto held = accepted.side(refused);

    auto accepted_cents = harness.output(accepted.map(&Payment::cents));
    auto held_cents = harness.output(held.map(&Payment::cents));
    payments.push({"ann", 1});
    freezes.push("ann");
    payments.push({"ann", 2});
    payments.push({"bob", 3});
    CHECK(accepted_cents.take() == std::vector<std::int64_t>{1, 3});
    CHECK(held_cents.take() == std::vector<std::int64_t>{2});
  }
}

struct AtEndOrLargePayment {
  using State = weir::None;
  using Context = weir::TriggerContext<State>;

  static weir::TriggerAction on_record(const Payment& payment, Context& context) {
    context.set_timer(context.window().last());
    return payment.cents >= 100'000 ? weir::TriggerAction::fire : weir::TriggerAction::wait;
  }
  static weir::TriggerAction on_timer(weir::Timer, Context&) { return weir::TriggerAction::fire; }
};

TEST_CASE("the reference's trigger") {
  weir::Harness harness;
  auto payments = harness.input<Payment>();
  auto totals = harness.output(payments.key_by(&Payment::account)
                                   .window(weir::tumbling(1min))
                                   .trigger(AtEndOrLargePayment{})
                                   .aggregate(weir::sum(&Payment::cents)));
  payments.push({"ann", 5}, 1s);
  payments.push({"ann", 100'000}, 2s);
  payments.push({"ann", 7}, 3s);
  payments.watermark(1min);

  using Result = weir::WindowResult<std::string, std::int64_t>;
  const weir::Window window{weir::Timestamp{0min}, weir::Timestamp{1min}};
  CHECK(totals.take() == std::vector<Result>{{"ann", window, 100'005, weir::Firing::early},
                                             {"ann", window, 100'012, weir::Firing::on_time}});
}

class WordReader : public weir::SplitReader<int> {
public:
  WordReader(std::vector<std::string> words, std::size_t next) : words_{std::move(words)}, next_{next} {}

  weir::ReadStatus read(weir::SourceOutput<int>& out) override {
    const std::size_t end = std::min(words_.size(), next_ + out.limit());
    for (; next_ < end; ++next_) {
      const std::string& word = words_[next_];
      if (word.size() == 1 && word[0] >= '0' && word[0] <= '9') out.emit(word[0] - '0');
      else out.reject({.where = "word " + std::to_string(next_ + 1), .cause = "not a digit", .text = word});
    }
    return next_ < words_.size() ? weir::ReadStatus::more : weir::ReadStatus::end;
  }
  std::string position() const override { return std::to_string(next_); }

private:
  std::vector<std::string> words_;
  std::size_t next_;
};

struct Digits : weir::Source<int> {
  std::vector<std::string> words;

  explicit Digits(std::vector<std::string> all) : words{std::move(all)} {}
  std::vector<std::string> splits(const weir::SplitRequest&) override { return {"words"}; }
  std::unique_ptr<weir::SplitReader<int>> open(const std::string&, const std::string& position) override {
    return std::make_unique<WordReader>(words, position.empty() ? 0 : std::stoul(position));
  }
};

struct Total : weir::Sink<int> {
  int* total;

  explicit Total(int* target) : total{target} {}
  void write(std::span<const int> digits) override {
    for (const int digit : digits) *total += digit;
  }
};

TEST_CASE("the reference's source, sink and running job") {
  int total = 0;
  std::vector<std::string> bad;
  weir::Job job{"digits"};
  auto digits = job.read(Digits{{"4", "five", "6"}}).name("digits");
  digits.write(Total{&total});
  digits.rejected().for_each([&](const weir::BadRecord& record) { bad.push_back(record.where); });

  const weir::RunningJob running = weir::start(job, {.parallelism = 1});
  running.wait();
  CHECK(total == 10);
  CHECK(bad == std::vector<std::string>{"word 2"});
  CHECK(running.metrics().at("digits").records().rejected == 1);
}

}  // namespace
}  // namespace api_examples
