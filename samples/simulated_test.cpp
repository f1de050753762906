// Tests a whole job through crashes, rescales and interleavings, and shows four mistakes that this finds.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <map>
#include <weir/harness.hpp>

using namespace std::chrono_literals;

struct Payment {
  std::string account;
  std::int64_t amount = 0;
  weir::Timestamp time;
};
WEIR_RECORD(Payment, account, amount, time);

using Context = weir::KeyedContext<std::string, Payment>;

weir::Stream<Payment> payments_of(weir::Job& job, std::int64_t branch) {
  std::vector<Payment> payments(100);
  for (std::int64_t i = 0; i < std::ssize(payments); ++i)
    payments[i] = {"account " + std::to_string(i % 7), branch * 1000 + i, weir::Timestamp{i * 1s}};
  return job.read(weir::records(payments), weir::event_time(&Payment::time));
}

/// Emits each account's balance after each payment.
struct Balance {
  weir::ValueState<std::int64_t> balances;

  void open(weir::KeyedSetup<std::string>& setup) { balances = setup.value_state<std::int64_t>("balances"); }
  void on_record(const Payment& payment, Context& context) const {
    context.emit({payment.account, balances.edit(context) += payment.amount, payment.time});
  }
};

template <class Function>
weir::Job job_with(Function function) {
  weir::Job job{"balances"};
  const auto accounts = payments_of(job, 1).key_by(&Payment::account);
  accounts.template process<Payment>(function).name("balance").write(weir::print());
  return job;
}

TEST_CASE("balances survive any fault") {
  const auto make_job = [] {
    weir::Job job{"balances"};
    payments_of(job, 1).key_by(&Payment::account).process<Payment>(Balance{}).write(weir::print());
    return job;
  };
  const weir::SimulationReport report = weir::simulate(make_job, {.seeds = 100});
  CHECK_MESSAGE(report, report.text);
}

void check_found(const weir::SimulationReport& report, const std::string& name, const char* cause) {
  MESSAGE(report.text);
  CHECK_FALSE(report);
  CHECK(report.operator_name == name);
  CHECK(report.text.find(cause) != std::string::npos);
}

TEST_CASE("state in a member is found, and its seed replays it") {
  const auto in_a_member = [balances = std::map<std::string, std::int64_t>{}](const Payment& payment,
                                                                              Context& context) mutable {
    context.emit({payment.account, balances[payment.account] += payment.amount, payment.time});
  };
  const auto make_job = [&] { return job_with(in_a_member); };
  const auto report = weir::simulate(make_job);
  check_found(report, "balance", "in a member");
  CHECK(weir::simulate(make_job, {.seeds = 1, .first_seed = report.seed.value_or(0)}).text == report.text);
}

TEST_CASE("a read of the clock is found") {
  const auto by_the_job = [](const Payment& payment, Context& context) {
    context.emit({payment.account, payment.amount, context.now()});
  };
  check_found(weir::simulate([&] { return job_with(by_the_job); }), "balance", "read the clock");

  const auto by_the_system = [](const Payment& payment, Context& context) {
    context.emit({payment.account, std::chrono::system_clock::now().time_since_epoch().count(), payment.time});
  };
  check_found(weir::simulate([&] { return job_with(by_the_system); }), "balance", "read the clock");
}

/// Stands for a database.
struct Ledger {
  std::map<std::string, std::vector<std::string>, std::less<>> prepared;
  std::vector<std::string> committed;
};

class LedgerSink final : public weir::Sink<Payment> {
public:
  LedgerSink(Ledger& ledger, bool forgets_what_it_commits) : ledger_{&ledger}, forgets_{forgets_what_it_commits} {}

  void write(std::span<const Payment> payments) override {
    for (const Payment& payment : payments) written_.push_back(weir::to_json(payment));
  }
  std::string prepare(weir::CheckpointId /*id*/) override {
    std::string transaction = std::to_string(ledger_->prepared.size());
    ledger_->prepared[transaction] = std::exchange(written_, {});
    return transaction;
  }
  void commit(std::string_view transaction) override {
    auto& rows = ledger_->prepared.find(transaction)->second;
    ledger_->committed.insert(ledger_->committed.end(), rows.begin(), rows.end());
    if (forgets_) rows.clear();
  }

private:
  Ledger* ledger_;
  bool forgets_;
  std::vector<std::string> written_;
};

weir::SimulationReport simulate_ledger(bool forgets_what_it_commits) {
  Ledger ledger;
  const auto make_job = [&] {
    ledger = {};
    weir::Job job{"ledger"};
    payments_of(job, 1).write(LedgerSink{ledger, forgets_what_it_commits}).name("ledger");
    return job;
  };
  return weir::simulate(make_job, {.committed = [&] { return ledger.committed; }});
}

TEST_CASE("a commit that cannot be repeated is found") {
  check_found(simulate_ledger(/*forgets_what_it_commits=*/false), "ledger", "asked again to commit");
  CHECK(simulate_ledger(/*forgets_what_it_commits=*/true).passed == 100);
}

TEST_CASE("a result that depends on the order of arrival is found") {
  const auto two_branches = [] {
    weir::Job job{"balances"};
    const auto first = payments_of(job, 1);
    const auto accounts = first.union_with(payments_of(job, 2)).key_by(&Payment::account);
    accounts.process<Payment>(Balance{}).name("balance").write(weir::print());
    return job;
  };
  check_found(weir::simulate(two_branches), "balance", "order in which records arrive");
  CHECK(weir::simulate(two_branches, {.repeatable = true}).passed == 100);
}
