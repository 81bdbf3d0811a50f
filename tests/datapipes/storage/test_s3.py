import datetime
import io
import json
import random
import subprocess
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest

import headrace as hr
from headrace.datapipes import ListDirFiles
from support.archives import image_bytes, opened, write_files, write_tar
from support.servers import WebServer
from support.servers_s3 import BUCKET, KEY_ID, PUBLIC, SECRET

pytest_plugins = ["support.servers_fixtures"]
pytestmark = pytest.mark.usefixtures("s3_proxy")
SECRET_ONLY = "[profile work]\naws_secret_access_key = hidden\n"
READY = f"s3://{BUCKET}/ready"
NAMES = ["a.txt", "a b+c&<d>.txt", "é%41=?#.txt", "sub/b.txt", "sub/deep/c.bin", "sub.txt", ".dot"]


def read(url):
    return next(iter(opened(url)))[1].read()


@pytest.fixture
def no_keys(s3_proxy, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")


@pytest.mark.parametrize("recursive", [False, True])
def test_a_prefix_lists_and_reads_like_a_folder(seaweed, tmp_path, recursive):
    files = {name: name.encode() for name in [*NAMES, "._a.txt", "__MACOSX/a.txt"]} | {"none": b""}
    local, remote = str(write_files(tmp_path / "root", files)), seaweed.upload(files)

    def contents(root):
        pipe = ListDirFiles(root, recursive=recursive).load_files()
        return [(name.removeprefix(root), stream.read()) for name, stream in pipe]

    assert contents(remote) == contents(local)
    assert contents(remote + "/") == contents(local + "/")


def test_a_listing_has_many_pages_and_asks_about_no_object(seaweed, s3_proxy):
    names = [f"{i % 7}/{i:04}" for i in range(1100)]
    root = seaweed.upload(dict.fromkeys(names, b""))
    assert list(ListDirFiles(root, recursive=True)) == [f"{root}/{x}" for x in sorted(names)]
    assert sum("continuation-token" in request.target for request in s3_proxy.requests) == 1
    assert len(s3_proxy.requests) < 6


def test_what_is_missing_is_not_found(seaweed):
    for url in [f"s3://{BUCKET}/nothing", "s3://no-such-bucket/a"]:
        with pytest.raises(FileNotFoundError, match=url):
            read(url)
        with pytest.raises(FileNotFoundError, match=url):
            ListDirFiles(url)


def test_globs_and_braces_find_shards(seaweed, tmp_path):
    for name in ["x/s-0", "x/s-1", "x/other", "y/s-2"]:
        write_tar(tmp_path / "root" / f"{name}.tar", {f"{name}.cls": b"1"})
    root = seaweed.upload(tmp_path / "root")
    for pattern, keys in {
        "*/s-?.tar": ["x/s-0", "x/s-1", "y/s-2"],
        "x/s-{0..1}.tar": ["x/s-0", "x/s-1"],
        "y": ["y/s-2"],
    }.items():
        assert [sample["__key__"] for sample in hr.datasets.open(f"{root}/{pattern}")] == keys


def test_a_presigned_url_is_plain_http(seaweed, no_keys):
    url = seaweed.client.generate_presigned_url("get_object", {"Bucket": BUCKET, "Key": "ready"})
    assert read(url) == b"ready"


def test_outputs_appear_whole_or_not_at_all(seaweed, s3_proxy, monkeypatch):
    monkeypatch.setenv("HEADRACE_TEST_S3", root := seaweed.upload())
    s3_proxy.fault = lambda _: ("status", 503) if len(s3_proxy.requests) % 5 == 0 else None
    program = Path(__file__).parents[3] / "build/tests/datapipes_test"
    subprocess.run([program, "--no-skip", "--test-case=outputs go to S3"], check=True)
    counts = {"empty": 0, "large": 5_000_000, "renamed": 1000}
    assert list(ListDirFiles(root)) == [f"{root}/{name}" for name in counts]
    for name, count in counts.items():
        assert seaweed.get(f"{root}/{name}") == np.arange(count, dtype=np.uint32).tobytes()
    assert any("partNumber=3" in request.target for request in s3_proxy.requests)
    assert not seaweed.client.list_multipart_uploads(Bucket=BUCKET).get("Uploads")


class TestCredentials:
    def test_a_wrong_secret_is_refused_and_not_shown(self, monkeypatch):
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
        for action in (read, hr.datasets.open, ListDirFiles):
            with pytest.raises(
                hr.NetworkError, match="403 SignatureDoesNotMatch. The secret"
            ) as caught:
                action(READY)
            assert "wrong-secret" not in str(caught.value)
            assert KEY_ID not in str(caught.value)

    def test_without_any_only_public_objects_can_be_read(self, no_keys, s3_proxy):
        assert read(f"s3://{PUBLIC}/ready") == b"ready"
        for action in (read, hr.datasets.open):
            with pytest.raises(hr.NetworkError, match="403 AccessDenied.*anonymous"):
                action(READY)

    def test_anonymous_overrides_the_variables(self, s3_proxy):
        hr.storage.configure(anonymous=True)
        assert read(f"s3://{PUBLIC}/ready") == b"ready"
        assert "authorization" not in s3_proxy.requests[0].headers

    def test_a_profile_gives_keys_region_and_endpoint(self, s3_proxy, monkeypatch, tmp_path):
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", s3_proxy.url)
        monkeypatch.delenv("AWS_REGION")
        (tmp_path / "aws-credentials").write_text(
            f"[default]\naws_access_key_id=x\n# note\n[work]\r\naws_access_key_id = {KEY_ID}\r\n"
            f"aws_secret_access_key = {SECRET}\r\n"
        )
        (tmp_path / "aws-config").write_text("[profile work]\nregion = eu-north-1\n")
        hr.storage.configure(profile="work")
        assert read(READY) == b"ready"
        assert "/eu-north-1/s3/" in s3_proxy.requests[0].headers["authorization"]

    @pytest.mark.parametrize(
        ("config", "why"),
        [
            ("[profile other]", "profile 'work' is in neither"),
            (SECRET_ONLY, "id or its secret is empty"),
            (f"{SECRET_ONLY}aws_access_key_id = hidden  # ours", "id has a space, a quote"),
            (f"{SECRET_ONLY}aws_access_key_id = 'hidden'", "id has a space, a quote"),
            (f"{SECRET_ONLY}aws_access_key_id =\u00a0hidden", "id has a space, a quote"),
            ("[profile work]\nrole_arn = arn:x", "asks for a role"),
            ("[profile work]\ncredential_process = echo hidden; exit 3", "ended with status 3"),
            ("[profile work]\ncredential_process = echo hidden", "gave no JSON"),
        ],
    )
    def test_a_profile_that_gives_none_says_why(self, no_keys, monkeypatch, tmp_path, config, why):
        monkeypatch.setenv("AWS_PROFILE", "work")
        (tmp_path / "aws-config").write_text(config)
        with pytest.raises(hr.NetworkError, match=why) as caught:
            read(READY)
        assert "hidden" not in str(caught.value)

    def test_a_process_is_run_again_when_its_keys_expire(self, no_keys, tmp_path):
        def offer(expiry):
            keys = {"Version": 1, "AccessKeyId": KEY_ID, "SecretAccessKey": SECRET}
            (tmp_path / "keys").write_text(json.dumps({**keys, "Expiration": expiry.isoformat()}))

        command = f"echo >> {tmp_path}/runs; cat {tmp_path}/keys"
        (tmp_path / "aws-config").write_text(f"[default]\ncredential_process = {command}\n")
        now = datetime.datetime.now(datetime.timezone(datetime.timedelta(hours=9)))
        offer(now)
        assert read(READY) == b"ready"
        offer(now + datetime.timedelta(hours=1))
        for _ in range(3):
            time.sleep(0.15)
            assert read(READY) == b"ready"
        assert (tmp_path / "runs").read_text() == "\n\n"

    def test_a_callback_is_asked_again_when_its_keys_are_rejected(self, no_keys):
        offers = [hr.storage.Credentials("OLD", "old"), hr.storage.Credentials(KEY_ID, SECRET)]
        assert SECRET not in repr(offers)
        hr.storage.configure(credentials=lambda: offers.pop(0))
        assert [read(READY), read(READY)] == [b"ready"] * 2

    def test_a_callback_that_fails_is_a_network_error(self):
        hr.storage.configure(credentials=lambda: 1 / 0)
        with pytest.raises(hr.NetworkError, match="credentials.*ZeroDivisionError"):
            read(READY)

    def test_a_container_endpoint_is_asked_where_it_is_configured(self, no_keys, monkeypatch):
        keys = json.dumps({"AccessKeyId": KEY_ID, "SecretAccessKey": SECRET}).encode()
        with WebServer("/nonexistent") as mock:
            mock.answer = lambda r: (200, {}, keys) if r.headers["authorization"] == "t" else (401,)
            monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"{mock.url}/keys")
            monkeypatch.setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN", "t")
            assert read(READY) == b"ready"

    def test_an_instance_endpoint_is_asked_where_it_is_configured(self, no_keys, monkeypatch):
        keys = json.dumps({"AccessKeyId": KEY_ID, "SecretAccessKey": SECRET}).encode()
        roles = "/latest/meta-data/iam/security-credentials/"
        bodies = {"/latest/api/token": b"token", roles: b"role\n", roles + "role": keys}
        with WebServer("/nonexistent") as mock:
            mock.answer = lambda request: (200, {}, bodies[request.target])
            monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", mock.url)
            with pytest.raises(hr.NetworkError, match="anonymous"):
                read(READY)
            monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "false")
            assert read(READY) == b"ready"
        tokens = [request.headers.get("x-aws-ec2-metadata-token") for request in mock.requests]
        assert tokens == [None, "token", "token"]

    def test_none_follow_a_redirect_to_another_host(self, tmp_path, monkeypatch):
        monkeypatch.setenv("AWS_SESSION_TOKEN", "token")
        (tmp_path / "moved").write_bytes(b"moved")
        with WebServer(tmp_path) as first, WebServer(tmp_path) as other:
            first.answer = lambda _: (307, {"Location": f"{other.url}/moved"})
            hr.storage.configure(endpoint=first.url)
            assert read(READY) == b"moved"
        assert first.requests[0].headers["x-amz-security-token"] == "token"
        assert not any(x.startswith(("x-amz", "auth")) for x in other.requests[0].headers)


def test_a_bucket_is_followed_to_its_region(tmp_path):
    write_files(tmp_path, {"data/ready": b"there"})
    moved = 301, {"x-amz-bucket-region": "eu-west-3"}
    with WebServer(tmp_path) as mock:
        mock.answer = lambda r: None if "/eu-west-3/" in r.headers["authorization"] else moved
        hr.storage.configure(endpoint=mock.url)
        assert [read(READY), read(READY)] == [b"there"] * 2
    assert len(mock.requests) == 3


def test_an_endpoint_that_is_not_s3_gives_no_empty_listing(tmp_path):
    with WebServer(tmp_path) as mock:
        mock.answer = lambda r: (200, {}, b"<html>") if "list-type" in r.target else None
        hr.storage.configure(endpoint=mock.url)
        with pytest.raises(hr.NetworkError, match="not a page of an S3 listing"):
            ListDirFiles("s3://data/x")


WORKERS = {
    "none": {},
    "threads": {"num_workers": 2, "worker_type": "thread"},
    "fork": {"num_workers": 2, "worker_type": "process"},
    "spawn": {"num_workers": 2, "worker_type": "process", "multiprocessing_context": "spawn"},
}


@pytest.fixture(scope="module")
def images(seaweed, tmp_path_factory):
    """The same images on disk and in S3: in folders, in a zip, and in two tars."""
    root = tmp_path_factory.mktemp("images")
    files = {f"{i % 3}/{i:03}.png": image_bytes(i) for i in range(96)}
    write_files(root / "folder", files)
    with zipfile.ZipFile(root / "images.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in sorted(files.items()):
            archive.writestr(name, content)
    for shard in range(2):
        write_tar(root / f"shards/{shard}.tar", list(files.items())[shard::2])
    return str(root), seaweed.upload(root)


def batches(root, source, **options):
    if source == "shards":
        pipe = hr.datasets.open(f"{root}/shards").decode().map(lambda x: (x["png"],))
    else:
        pipe = hr.datasets.ImageFolder(f"{root}/{source}")
    return np.stack([np.asarray(batch[0]) for batch in hr.DataLoader(pipe, 16, **options)])


class TestLoading:
    @pytest.mark.parametrize("source", ["folder", "images.zip", "shards"])
    @pytest.mark.parametrize("workers", WORKERS)
    def test_a_faulty_server_gives_the_local_batches(
        self, images, s3_proxy, no_keys, source, workers
    ):
        keys = hr.storage.Credentials(KEY_ID, SECRET)
        hr.storage.configure(credentials=lambda: keys, backoff=0.001, retries=30)
        draw = random.Random(0)
        s3_proxy.fault = lambda _: draw.choice([None, None, ("status", 503), ("cut", 900)])
        local, remote = images
        assert np.array_equal(batches(remote, source, **WORKERS[workers]), batches(local, source))

    @pytest.mark.parametrize("workers", ["none", "threads", "fork"])
    def test_files_are_asked_for_once_and_long_before_they_are_needed(
        self, images, s3_proxy, workers
    ):
        dataset = hr.datasets.ImageFolder(f"{images[1]}/folder")
        s3_proxy.requests.clear()
        unanswered = []
        s3_proxy.delay = 0.3
        s3_proxy.fault = lambda _: unanswered.append(sum(not r.sent for r in s3_proxy.requests))
        assert len(list(hr.DataLoader(dataset, 8, **WORKERS[workers]))) == 12
        assert max(unanswered) >= 4 * 8
        assert len(s3_proxy.requests) == 96

    @pytest.mark.parametrize("workers", ["none", "threads", "fork"])
    def test_neighbours_in_an_archive_share_a_request(self, images, s3_proxy, workers):
        dataset = hr.datasets.ImageFolder(f"{images[1]}/images.zip")
        s3_proxy.requests.clear()
        assert len(list(hr.DataLoader(dataset, 32, **WORKERS[workers]))) == 3
        assert len(s3_proxy.requests) <= 3

    @pytest.mark.parametrize("workers", ["threads", "fork"])
    def test_a_failing_server_is_never_skipped(self, images, s3_proxy, workers):
        hr.storage.configure(retries=1, backoff=0.001)
        dataset = hr.datasets.ImageFolder(f"{images[1]}/folder")
        s3_proxy.fault = lambda request: ("status", 500) if "040" in request.target else None
        with pytest.raises(hr.NetworkError, match="040.png.*500"):
            list(hr.DataLoader(dataset, 16, on_error="skip", **WORKERS[workers]))

    @pytest.mark.parametrize("workers", ["none", "fork", "spawn"])
    def test_an_object_that_changed_since_its_scan_is_noticed(self, seaweed, workers):
        def archive(shift):
            file = io.BytesIO()
            with zipfile.ZipFile(file, "w") as zipped:
                for i in range(4):
                    zipped.writestr(f"0/{i}.png", image_bytes(i + shift))
            return file.getvalue()

        url = seaweed.upload({"a.zip": archive(0)}) + "/a.zip"
        dataset = hr.datasets.ImageFolder(url)
        seaweed.put(url, archive(1))
        with pytest.raises(hr.NetworkError, match="a.zip' changed"):
            list(hr.DataLoader(dataset, 2, on_error="skip", **WORKERS[workers]))
        assert len(list(hr.DataLoader(hr.datasets.ImageFolder(url), 2))) == 2

    def pipe(self, root, side):
        if side == "worker":
            return hr.datasets.ImageFolder(f"{root}/folder")
        return opened(f"{root}/shards/0.tar").read_from_tar().group_by_key()

    @pytest.mark.parametrize("side", ["order", "worker"])
    def test_waiting_to_retry_does_not_count_towards_the_timeout(self, images, s3_proxy, side):
        hr.storage.configure(backoff=0.05, retries=20)
        pipe, until = self.pipe(images[1], side), time.monotonic() + 2
        s3_proxy.fault = lambda _: ("status", 503) if time.monotonic() < until else None
        loader = hr.DataLoader(pipe, 16, num_workers=2, timeout=1, max_worker_restarts=0)
        assert len(list(loader)) == (6 if side == "worker" else 3)

    @pytest.mark.parametrize("side", ["order", "worker"])
    def test_a_server_that_hangs_does(self, images, s3_proxy, side):
        pipe = self.pipe(images[1], side)
        s3_proxy.fault = lambda _: ("stall", 0)
        with pytest.raises(hr.WorkerTimeout, match="s3://"):
            list(hr.DataLoader(pipe, 16, num_workers=2, timeout=0.5, max_worker_restarts=0))
