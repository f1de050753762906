"""The likeliest mistakes in a job each get one short message, from g++ and from clang or when the job starts."""

import re
import subprocess

import pytest
from support import INCLUDE_FOLDERS, run

JOB = """\
#include <weir/weir.hpp>
struct Order { std::string user; double amount; weir::Timestamp time; };
WEIR_RECORD(Order, user, amount, time);
struct Bare { int number; };
struct Rules {
  void on_left(const Order&, weir::KeyedContext<std::string, int>&) {}
  void on_right(int, weir::KeyedContext<std::string, int>&) {}
};
struct Nothing { void on_record(const Order&, weir::Context<int>&) {} };
void compose(weir::Job& job, weir::Stream<Order> orders, weir::Duration size, weir::Stream<int> numbers) {
  const auto keyed = orders.key_by(&Order::user);
  const auto named = numbers.key_by([](int) { return std::string{}; });
"""
# Each is one line of the job, with the words of the only error that it may cause.
MISTAKES = {
    "orders.map([](int number) { return number; }).write(weir::print());": "must take the stream's record",
    "orders.flat_map([](const Order&) {}).write(weir::print());": "and return a value",
    "orders.filter(&Order::user).write(weir::print());": "and return a bool",
    "orders.key_by(&Bare::number).window(weir::tumbling(size)).aggregate(weir::count());": "take the stream's record",
    "orders.process<int>([](const Order&) {}).write(weir::print());": "needs on_record",
    'job.read(weir::files<Bare>("in.csv")).write(weir::print());': "Add WEIR_RECORD",
    "orders.key_by(&Order::amount).window(weir::tumbling(size)).aggregate(weir::count());": "cannot be hashed",
    'job.read(weir::files<Order>("in.csv"), weir::event_time(&Order::user));': "gives a weir::Timestamp",
    "keyed.process(Nothing{}).write(weir::print());": "as in process<Out>",
    "keyed.interval_join(named, {size, size}, [](int, const Order&) { return 1; });": "in the order of the streams",
    "keyed.connect(numbers).process<int>(Rules{}).write(weir::print());": "a broadcast on_right may not",
}


def compile_errors(compiler, lines):
    includes = [f"-I{folder}" for folder in INCLUDE_FOLDERS]
    command = [compiler, "-std=c++20", "-fsyntax-only", "-Wno-unused-result", *includes, "-x", "c++", "-"]
    return subprocess.run(command, input=JOB + "\n".join(lines) + "\n}\n", capture_output=True, text=True).stderr


@pytest.mark.parametrize("compiler", ["g++", "clang++-16"])
def test_each_mistake_is_one_error_that_leads_to_its_line(compiler):
    """All are compiled at once, because reading the headers is most of the time."""
    report = compile_errors(compiler, MISTAKES)
    errors = re.findall(r"error: (.*)", report)
    assert len(errors) == len(MISTAKES), report
    for line, words in enumerate(MISTAKES.values(), JOB.count("\n") + 1):
        assert any("weir: " in error and words in error for error in errors), f"{words}\n{report}"
        assert f"<stdin>:{line}:" in report, f"{words}\n{report}"
    assert report.count("\n") < 20 * len(MISTAKES), report


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (
            "no-timestamps",
            "a window needs event time, and its stream has no timestamps. "
            "Pass weir::event_time(...) to read(), or call assign_time().",
        ),
        ("never-written", 'the stream from "totals" is never written. End it with write(...), or remove it.'),
    ],
)
def test_a_wrong_graph_is_refused_before_it_reads(mistake, message):
    result = run("mistaken_job", mistake)
    assert (result.returncode, result.stdout, result.stderr) == (2, "", f"weir: error: {message}\n")
