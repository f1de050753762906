"""Where S3's credentials come from. Every address here is a stand-in of the test's own, on loopback."""

import os
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl

import pytest
from stand_ins import StandIn
from support import run, wait_until


class Amazon(StandIn):
    """An empty bucket, STS and a container's endpoint. It notes the key that signs each call to the bucket."""

    def __init__(self):
        super().__init__()
        self.keys_used, self.asked, self.lifetime = [], [], timedelta(hours=1)

    def issue(self, asked):
        self.asked.append(asked)
        expiry = (datetime.now(UTC) + self.lifetime).strftime("%Y-%m-%dT%H:%M:%SZ")
        return {"AccessKeyId": f"key{len(self.asked)}", "SecretAccessKey": "secret", "Expiration": expiry}

    def answer(self, request):
        key = re.search(r"Credential=(\w+)/|$", request.headers.get("Authorization", ""))[1]
        if request.route == "/container":
            return 200, {**self.issue({"token": request.headers["Authorization"]}), "Token": "session"}
        if request.route == "/":
            form = dict(parse_qsl(request.body.decode()))
            if form.get("WebIdentityToken") == "stale":
                return 400, "<ErrorResponse><Error><Code>ExpiredTokenException</Code></Error></ErrorResponse>"
            issued = {**self.issue({**form, "signer": key}), "SessionToken": "session"}
            fields, action = "".join(f"<{name}>{value}</{name}>" for name, value in issued.items()), form["Action"]
            return (
                200,
                f"<{action}Response><{action}Result><Credentials>{fields}</Credentials></{action}Result></{action}Response>",
            )
        self.keys_used.append((key, request.headers["x-amz-security-token"]))
        if "list-type" not in request.query:
            return 404, ""
        return 200, "<ListBucketResult><Contents><Key>in/_hidden</Key><Size>0</Size></Contents></ListBucketResult>"


@pytest.fixture
def amazon(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    (tmp_path / ".aws").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path))
    with Amazon() as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{server.host}")
        yield server


READ = "window", "--input=s3://bucket/in", "--time=t", "--window=tumbling:1h"


def keys_of_a_run(amazon):
    done = run("weir", *READ)
    assert done.returncode == 0, done.stderr
    return set(amazon.keys_used)


def test_a_profile_gives_keys_or_a_role(amazon, tmp_path, monkeypatch):
    (tmp_path / ".aws/credentials").write_text("[default]\naws_access_key_id = own\naws_secret_access_key = secret\n")
    (tmp_path / ".aws/config").write_text("[profile lake]\nrole_arn = arn:role\nsource_profile = default\n")
    assert keys_of_a_run(amazon) == {("own", None)}
    amazon.keys_used.clear()
    monkeypatch.setenv("AWS_PROFILE", "lake")
    assert keys_of_a_run(amazon) == {("key1", "session")}
    assert (amazon.asked[0]["Action"], amazon.asked[0]["RoleArn"], amazon.asked[0]["signer"]) == (
        "AssumeRole",
        "arn:role",
        "own",
    )


def test_a_web_identity_is_renewed_with_the_token_as_it_is_then(amazon, tmp_path, monkeypatch, start):
    token = tmp_path / "token"
    token.write_text("first")
    monkeypatch.setenv("AWS_WEB_IDENTITY_TOKEN_FILE", str(token))
    monkeypatch.setenv("AWS_ROLE_ARN", "arn:role")
    amazon.lifetime = timedelta(seconds=2)
    job = start("weir", *READ, "--follow")
    wait_until(lambda: amazon.keys_used, "the bucket is listed")
    (tmp_path / "next").write_text("second")
    (tmp_path / "next").replace(token)
    wait_until(lambda: amazon.asked[-1]["WebIdentityToken"] == "second", "the new token is used")
    wait_until(lambda: amazon.keys_used[-1][0] != "key1", "the new key is used")
    job.kill()
    token.write_text("stale")
    assert "gives no credentials: status 400 ExpiredTokenException" in run("weir", *READ).stderr


def test_a_containers_endpoint_gets_its_token(amazon, monkeypatch):
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"http://{amazon.host}/container")
    monkeypatch.setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN", "let me in")
    assert keys_of_a_run(amazon) == {("key1", "session")}
    assert amazon.asked == [{"token": "let me in"}]


def test_without_any_it_says_what_to_set(amazon):
    assert "Set AWS_ACCESS_KEY_ID" in run("weir", *READ).stderr
    assert amazon.keys_used == amazon.asked == []
