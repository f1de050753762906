"""Servers on loopback that stand in for those which no package has. Each follows its original's documentation."""

import base64
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


class StandIn:
    """A subclass gives `answer(request)`: a status, a body and perhaps headers. None drops the connection."""

    def __init__(self):
        self.away, self.lock = False, threading.Lock()
        stand_in = self

        class Request(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def serve(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                self.route, self.query = urlsplit(self.path).path, dict(parse_qsl(urlsplit(self.path).query))
                with stand_in.lock:
                    answer = (503, "away") if stand_in.away else stand_in.answer(self)
                if answer is None:
                    self.close_connection = True
                    return
                status, body, *headers = answer
                body = (body if isinstance(body, str) else json.dumps(body)).encode()
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **dict(*headers)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            do_HEAD = do_GET = do_POST = do_PUT = serve

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Request)
        self.server.handle_error = lambda *_: None
        self.host = f"127.0.0.1:{self.server.server_port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    @contextmanager
    def outage(self):
        self.away = True
        yield
        self.away = False


def has_login(request, login="weir:weir"):
    return request.headers.get("Authorization") == "Basic " + base64.b64encode(login.encode()).decode()


class SchemaRegistry(StandIn):
    """Confluent's, as far as its own client and Weir call it."""

    def __init__(self):
        super().__init__()
        self.url = f"http://weir:weir@{self.host}"
        self.schemas, self.subjects = [], {}

    def add(self, subject, schema, **more):
        entry = {"schema": schema if isinstance(schema, str) else json.dumps(schema), **more}
        if entry not in self.schemas:
            self.schemas.append(entry)
        number, versions = self.schemas.index(entry) + 1, self.subjects.setdefault(subject, [])
        if number not in versions:
            versions.append(number)
        return number

    def version(self, subject, number):
        return {
            "subject": subject,
            "id": number,
            "version": self.subjects[subject].index(number) + 1,
            **self.schemas[number - 1],
        }

    def answer(self, request):
        if not has_login(request) and request.headers.get("Authorization") != "Bearer token":
            return 401, {"error_code": 401, "message": "Unauthorized"}
        if found := re.fullmatch(r"/schemas/ids/(\d+)", request.route):
            known = 0 < int(found[1]) <= len(self.schemas)
            return (
                (200, self.schemas[int(found[1]) - 1])
                if known
                else (404, {"error_code": 40403, "message": "Schema not found"})
            )
        found = re.fullmatch(r"/subjects/([^/]+)(/versions)?(?:/(\w+))?", request.route)
        if not found:
            return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}
        subject = unquote(found[1])
        versions = self.subjects.get(subject, [])
        if request.command == "POST":
            schema = json.loads(request.body)["schema"]
            if found[2] and subject.startswith("frozen"):
                return 409, {"error_code": 409, "message": "Schema being registered is incompatible"}
            if found[2]:
                return 200, self.version(subject, self.add(subject, schema))
            versions = [number for number in versions if self.schemas[number - 1]["schema"] == schema]
        if not versions:
            return 404, {"error_code": 40401, "message": "Subject not found"}
        return 200, self.version(subject, versions[int(found[3]) - 1 if (found[3] or "").isdigit() else -1])


class DorisBackend(StandIn):
    """Takes Stream Loads of JSON lines. It applies one load's rows in reverse, since Doris promises no order."""

    def __init__(self, tables):
        super().__init__()
        self.tables, self.labels, self.answers_to_lose = tables, set(), 0

    def answer(self, request):
        headers, table = request.headers, self.tables[unquote(request.route.split("/")[3])]
        if not has_login(request):
            return 200, {"Status": "Fail", "Message": "[NOT_AUTHORIZED]Access denied"}
        assert (headers["format"], headers["read_json_by_line"]) == ("json", "true")
        assert re.fullmatch(r"[-_A-Za-z0-9:]{1,128}", headers["label"])
        if headers["label"] in self.labels:
            return 200, {"Status": "Label Already Exists", "ExistingJobStatus": "FINISHED"}
        rows = [json.loads(line) for line in request.body.splitlines()]
        if bad := sum(len(str(value)) > 100 for row in rows for value in row.values()):
            return 200, {
                "Status": "Fail",
                "Message": "[DATA_QUALITY_ERROR]too many filtered rows",
                "NumberFilteredRows": bad,
            }
        for row in reversed(rows):
            key = tuple(row[name] for name in table["key"]) or len(table["rows"])
            if headers["hidden_columns"] == "__DORIS_DELETE_SIGN__" and row["__DORIS_DELETE_SIGN__"]:
                table["rows"].pop(key, None)
            else:
                table["rows"][key] = [row.get(name) for name in table["columns"]]
        self.labels.add(headers["label"])
        self.answers_to_lose -= 1
        return None if self.answers_to_lose >= 0 else (200, {"Status": "Success", "NumberLoadedRows": len(rows)})


class DorisFrontend(StandIn):
    def __init__(self, backend):
        super().__init__()
        self.backend = backend

    def answer(self, request):
        table = self.backend.tables.get(unquote(request.route.split("/")[3]))
        if not has_login(request):
            return 200, {"msg": "Unauthorized", "code": 401, "data": "Access denied"}
        if table is None:
            return 200, {"msg": "Error", "code": 1, "data": "errCode = 7, detailMessage = table not found"}
        if request.route.endswith("/_schema"):
            properties = [{"name": name} for name in table["columns"]]
            keys = "UNIQUE_KEYS" if table["key"] else "DUP_KEYS"
            return 200, {
                "msg": "success",
                "code": 0,
                "data": {"properties": properties, "keysType": keys, "status": 200},
            }
        if request.headers["Expect"] != "100-continue":
            return 200, {"status": "FAILED", "msg": "There is no 100-continue header"}
        return 307, "", {"Location": f"http://weir:weir@{self.backend.host}{request.path}"}
