"""A stateful alert: names a sensor that has stayed too hot for a while."""

from datetime import timedelta
from typing import Any

import weir


class Overheating(weir.ProcessFunction):
    def __init__(self, limit: float, patience: timedelta) -> None:
        self.limit, self.patience = limit, patience

    def open(self, setup: weir.Setup) -> None:
        self.deadline = setup.value_state("deadline")

    def on_record(self, reading: Any, context: weir.Context) -> None:
        pending = self.deadline.get(context)
        if reading["celsius"] > self.limit and pending is None:
            self.deadline.set(context, context.time + self.patience)
            context.set_timer(context.time + self.patience)
        elif reading["celsius"] <= self.limit and pending is not None:
            context.cancel_timer(pending)
            self.deadline.clear(context)

    def on_timer(self, timer: weir.Timer, context: weir.Context) -> None:
        context.emit({"sensor": context.key, "hot_since": timer.time - self.patience})


def test_a_sensor_that_cools_in_time_is_not_named() -> None:
    harness = weir.Harness(restore_after_each_input=True)
    readings = harness.input()
    alerts = harness.output(readings.key_by("sensor").process(Overheating(80, timedelta(minutes=1))))
    readings.push({"sensor": "oven", "celsius": 90}, "0s")
    readings.push({"sensor": "kiln", "celsius": 95}, "10s")
    readings.push({"sensor": "oven", "celsius": 70}, "30s")
    readings.watermark("2m")
    assert [alert["sensor"] for alert in alerts.take()] == ["kiln"]


if __name__ == "__main__":
    job = weir.Job("overheating")
    readings = job.read(weir.files("samples/data/temperatures.csv"), time="time")
    readings.key_by("sensor").process(Overheating(80, timedelta(minutes=1))).name("alerts").write(weir.print())
    job.run()
