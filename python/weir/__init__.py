"""Weir: event-time stream processing with Flink's answers, in SQL and with operators.

`weir.sql` runs a script over files, lists and data frames. `weir.Job` composes operators.
docs/python.md is the tutorial.
"""

from . import _native
from ._aggregates import Aggregate, BuiltInAggregate, all_of, count, max, mean, min, sum, top
from ._connectors import (
    files,
    kafka_sink,
    kafka_source,
    print,
    records,
    redis_sink,
    sql_sink,
    sql_source,
    tcp_sink,
    tcp_source,
)
from ._context import CheckpointId, Counter, Gauge, Histogram, InstanceContext
from ._errors import Error, TransientError, UsageError
from ._formats import TextFormat
from ._functions import Function, function
from ._harness import Harness, HarnessInput, HarnessOutput, Observed
from ._job import Job
from ._keyed import ConnectedStreams, Interval, KeyedStream, between
from ._lakes import directory, lake
from ._process import Context, ProcessFunction, Setup
from ._results import Change, Result
from ._running import Diagnosis, Finding, RunningJob
from ._simulate import SimulationReport, simulate
from ._sinks import Sink, TimedSink
from ._sources import ReadStatus, Source, SourceOutput, SplitReader, SplitRequest
from ._sql import sql
from ._state import BroadcastState, ListState, MapState, OperatorState, Ttl, ValueState
from ._stream import JoinStream, ProcessStream, SourceStream, Stream, WindowStream, Written
from ._tables import Table, table
from ._time import AdaptiveDisorder, EventTime, Timer, WatermarkGenerator, event_time, ingestion_time
from ._triggers import Trigger, TriggerAction, TriggerContext, at_end, continuously, every_records, purging
from ._warehouses import clickhouse_sink, doris_sink
from ._windowed import WindowContext, WindowedPair, WindowedStream
from ._windows import (
    Window,
    WindowKind,
    calendar_days,
    calendar_months,
    count_window,
    global_window,
    session,
    sliding,
    tumbling,
)

__version__: str = _native.version()

__all__ = [
    "AdaptiveDisorder",
    "Aggregate",
    "BroadcastState",
    "BuiltInAggregate",
    "Change",
    "CheckpointId",
    "ConnectedStreams",
    "Context",
    "Counter",
    "Diagnosis",
    "Error",
    "EventTime",
    "Finding",
    "Function",
    "Gauge",
    "Harness",
    "HarnessInput",
    "HarnessOutput",
    "Histogram",
    "InstanceContext",
    "Interval",
    "Job",
    "JoinStream",
    "KeyedStream",
    "ListState",
    "MapState",
    "Observed",
    "OperatorState",
    "ProcessFunction",
    "ProcessStream",
    "ReadStatus",
    "Result",
    "RunningJob",
    "Setup",
    "SimulationReport",
    "Sink",
    "Source",
    "SourceOutput",
    "SourceStream",
    "SplitReader",
    "SplitRequest",
    "Stream",
    "Table",
    "TextFormat",
    "TimedSink",
    "Timer",
    "TransientError",
    "Trigger",
    "TriggerAction",
    "TriggerContext",
    "Ttl",
    "UsageError",
    "ValueState",
    "WatermarkGenerator",
    "Window",
    "WindowContext",
    "WindowKind",
    "WindowStream",
    "WindowedPair",
    "WindowedStream",
    "Written",
    "all_of",
    "at_end",
    "between",
    "calendar_days",
    "calendar_months",
    "clickhouse_sink",
    "continuously",
    "count",
    "count_window",
    "directory",
    "doris_sink",
    "event_time",
    "every_records",
    "files",
    "function",
    "global_window",
    "ingestion_time",
    "kafka_sink",
    "kafka_source",
    "lake",
    "max",
    "mean",
    "min",
    "print",
    "purging",
    "records",
    "redis_sink",
    "session",
    "simulate",
    "sliding",
    "sql",
    "sql_sink",
    "sql_source",
    "sum",
    "table",
    "tcp_sink",
    "tcp_source",
    "top",
    "tumbling",
]
