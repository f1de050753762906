"""What the tests of the page, the metrics and the findings share."""

import json
import urllib.error
import urllib.request

from support import PATIENCE_SECONDS, wait_until

HTTP = ("--http", "127.0.0.1:0")
# A time in 2023, in milliseconds, at which a minute begins.
T0 = 1_700_000_040_000
MARKUP = "\x1b[31m\"'\\<img id=injected>&amp;\n"
MARKUP_SHOWN = MARKUP.replace("\x1b", "\\x1b").replace("\n", "\\x0a")

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(address, path):
    with _direct.open(f"http://{address}{path}", timeout=PATIENCE_SECONDS) as response:
        return response.read().decode()


def answer_of(address, path, **headers):
    """The status and the text. The status is 0 while nothing listens."""
    try:
        request = urllib.request.Request(f"http://{address}{path}", headers=headers)
        with _direct.open(request, timeout=PATIENCE_SECONDS) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read().decode()
    except OSError:
        return 0, ""


def metrics(job):
    return json.loads(get(job.address, "/api/job"))


def findings(job):
    return json.loads(get(job.address, "/api/why"))["findings"]


def wait_for_finding(job, kind, subject=None):
    def found():
        return [f for f in findings(job) if f["kind"] == kind and subject in (None, f["subject"])]

    return wait_until(found, f"the job reports {kind}")[0]


def actors(job, operator):
    return [actor for op in metrics(job)["operators"] if op["name"] == operator for actor in op["actors"]]


def wait_for_records(job, operator, count):
    wait_until(lambda: sum(a["records"]["in"] for a in actors(job, operator)) >= count, f"{operator} has its records")


def events(*pairs):
    """JSON lines for (key, milliseconds after T0) pairs."""
    return "".join(json.dumps({"k": key, "t": T0 + offset}) + "\n" for key, offset in pairs)


def start_window(start, *flags, source="-"):
    """Starts `weir window` over such lines, with windows of a minute."""
    query = ("--time", "t", "--key", "k", "--window", "tumbling:1m")
    return start("weir", "window", "--input", source, *query, *HTTP, *flags)


def start_held(start, hold_file, *flags):
    """Starts observed_job, and waits until all before its middle operator is backpressured."""
    hold_file.touch()
    job = start("observed_job", "--hold", hold_file, *HTTP, *flags)

    def stuck():
        return [a["activity"] for name in ("numbers", "before") for a in actors(job, name)] == ["backpressured"] * 2

    wait_until(stuck, "the job is backpressured")
    return job
