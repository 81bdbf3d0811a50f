"""SeaweedFS as an S3 server that checks signatures, on loopback and with telemetry off."""

import contextlib
import itertools
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import boto3
import botocore.config
import botocore.exceptions

KEY_ID, SECRET = "AKIATESTREADER", "test/Secret+Of4headrace"
BUCKET = "data"
# Anyone may read the objects here, but not list them.
PUBLIC = f"{BUCKET}/public"
_PARTS = ("s3", "master", "volume", "filer")


def find_weed():
    return os.environ.get("HEADRACE_WEED") or shutil.which("weed")


def _free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for one in sockets:
            one.bind(("127.0.0.1", 0))
        return [one.getsockname()[1] for one in sockets]


class Seaweed:
    """`with Seaweed() as s3:` gives `s3.url`, `s3.port`, `s3.pid`, and boto3 as `s3.client`."""

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="weed")
        self._numbers = itertools.count()
        folder = Path(self._folder.name)
        keys = [{"accessKey": KEY_ID, "secretKey": SECRET}]
        identities = [
            {"name": "tester", "credentials": keys, "actions": ["Admin", "Read", "List", "Write"]},
            {"name": "anonymous", "actions": [f"Read:{PUBLIC}/*"]},
        ]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))
        names = [f"{part}.port{kind}" for part in _PARTS for kind in ("", ".grpc")]
        flags = dict(zip(names, _free_ports(len(names)), strict=True))
        flags |= {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.telemetry": "false"}
        flags |= {"dir": folder, "s3": "true", "s3.config": folder / "s3.json"}
        flags |= {"s3.port.iceberg": 0, "master.peers": "none", "volume.minFreeSpace": 0}
        flags |= {"volume.max": 1000, "master.volumeSizeLimitMB": 1024}
        flags |= {"s3.localSocket": folder / "s3.sock", "filer.localSocket": folder / "filer.sock"}
        command = [find_weed(), f"-logdir={folder}", "server"]
        command += [f"-{name}={value}" for name, value in flags.items()]
        with open(folder / "log", "wb") as log:
            self._process = subprocess.Popen(
                command,
                cwd=folder,
                env={"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"},
                stdout=log,
                stderr=log,
            )
        self._flags = flags
        self.pid, self.port = self._process.pid, flags["s3.port"]
        self.url = f"http://127.0.0.1:{self.port}"
        config = botocore.config.Config(
            retries={"total_max_attempts": 1}, s3={"addressing_style": "path"}, proxies={}
        )
        self.client = boto3.client(
            "s3", "us-east-1", endpoint_url=self.url, config=config,
            aws_access_key_id=KEY_ID, aws_secret_access_key=SECRET,
        )  # fmt: skip
        try:
            self._await_start(folder / "log")
        except BaseException:
            self.__exit__()
            raise
        return self

    def _await_start(self, log):
        """A new master takes 15 s to accept a second object."""
        deadline = time.monotonic() + 90
        errors = botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError
        while self._process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(*errors):
                self.client.create_bucket(Bucket=BUCKET)
            with contextlib.suppress(*errors):
                for folder in (BUCKET, PUBLIC):
                    self.put(f"s3://{folder}/ready", b"ready")
                return
            time.sleep(0.1)
        raise RuntimeError(f"SeaweedFS did not start:\n{log.read_text()[-3000:]}")

    def __exit__(self, *error):
        self._process.kill()
        self._process.wait()
        self._folder.cleanup()
        # No flag moves these.
        for part in _PARTS:
            port = self._flags[f"{part}.port.grpc"]
            Path(f"/tmp/seaweedfs-{part}-grpc-{port}.sock").unlink(missing_ok=True)

    def upload(self, files=()):
        """Puts a folder, or a dict of names and bytes, under a new s3:// URL, and gives that."""
        name = f"s3://{BUCKET}/{next(self._numbers)}"
        if isinstance(files, Path):
            files = {str(p.relative_to(files)): p for p in files.rglob("*") if p.is_file()}

        def put(key, content):
            self.put(
                f"{name}/{key}", content.read_bytes() if isinstance(content, Path) else content
            )

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(put, dict(files), dict(files).values()))
        return name

    def put(self, url, content):
        self.client.put_object(Bucket=BUCKET, Key=url.split("/", 3)[3], Body=content)

    def get(self, url):
        return self.client.get_object(Bucket=BUCKET, Key=url.split("/", 3)[3])["Body"].read()

    def environment(self, url=None):
        """The variables by which to reach it, or a proxy in front of it at `url`."""
        keys = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}
        return {**keys, "AWS_ENDPOINT_URL_S3": url or self.url, "AWS_REGION": "us-east-1"}
