"""The test's own view of MinIO."""

import subprocess
import uuid
from urllib.parse import quote


class Bucket:
    """A folder of one test's own, seen through curl."""

    def __init__(self, address):
        self.address = address
        self.prefix = uuid.uuid4().hex
        self.path = f"s3://weir/{self.prefix}"

    def curl(self, target, *flags, text=True):
        signing = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", "weir:weir-secret"]
        command = ["curl", "-sSf", "--noproxy", "*", *signing, *flags, f"http://{self.address}/weir{target}"]
        return subprocess.run(command, capture_output=True, text=text, check=True).stdout

    def listing(self, folder=""):
        return self.curl(f"?list-type=2&prefix={quote(f'{self.prefix}/{folder}', safe='')}")

    def download(self, key):
        return self.curl(f"/{quote(key)}", text=False)
