import itertools
import os
import pickle
import random
import socket
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import headrace as hr
from support.archives import members_of, opened, write_tar
from support.processes import output_of
from support.servers import Proxy, WebServer, make_certificate

pytest_plugins = ["support.servers_fixtures"]
DATA = random.Random(0).randbytes(3_000_000)
MEMBERS = [(f"{i:03}.bin", DATA[i * 30_000 : (i + 1) * 30_000]) for i in range(100)]
pytestmark = pytest.mark.usefixtures("own_storage")


def stream_of(url):
    return next(iter(opened(url)))[1]


def read(url):
    return stream_of(url).read()


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "data.bin").write_bytes(DATA)
    write_tar(tmp_path / "a.tar", MEMBERS)


@pytest.fixture(params=[True, False], ids=["ranges", "no ranges"])
def server(request, tmp_path):
    with WebServer(tmp_path, ranges=request.param) as server:
        yield server


@pytest.fixture
def proxy(server):
    with Proxy(server.port) as proxy:
        yield proxy


@pytest.mark.parametrize("size", [0, 1, 65_536, 65_537, 9_000_000])
def test_a_file_reads_as_it_is(server, tmp_path, size):
    content = (DATA * 3)[:size]
    (tmp_path / "é b.txt").write_bytes(content.hex()[:size].encode())
    assert read(f"{server.url}/é b.txt") == content.hex()[:size].encode()
    assert next(iter(opened(f"{server.url}/é b.txt").decode()))[1] == content.hex()[:size]


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(0, 3_100_000), st.integers(0, 1_500_000)), max_size=8))
def test_a_remote_file_is_seekable(web, reads):
    stream = stream_of(f"{web.url}/data.bin")
    for offset, length in reads:
        stream.seek(offset)
        assert stream.read(length) == DATA[offset : offset + length]
    assert stream.seek(0, os.SEEK_END) == len(DATA)


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_an_archive_gives_its_members(server, tmp_path, mode):
    write_tar(tmp_path / "b.tar", MEMBERS, mode)
    assert members_of(f"{server.url}/b.tar") == MEMBERS


def test_a_tar_is_fetched_once(web, tmp_path):
    assert members_of(f"{web.url}/a.tar") == MEMBERS
    assert sum(request.sent for request in web.requests) < 1.1 * len(DATA) + 100_000
    assert len(web.requests) < 25


def test_a_missing_file_is_not_found(server):
    with pytest.raises(FileNotFoundError, match="gone.tar"):
        read(f"{server.url}/gone.tar")


def test_a_server_has_no_folders_to_list(web):
    with pytest.raises(ValueError, match="HTTP has no folders"):
        list(hr.datapipes.ListDirFiles(f"{web.url}/"))


@pytest.mark.parametrize("seed", range(4))
def test_any_mix_of_faults_changes_no_byte(proxy, seed):
    hr.storage.configure(backoff=0.001, retries=30)
    draw = random.Random(seed)
    faults = [None, ("status", 503), ("status", 429), ("cut", 20)]
    proxy.fault = lambda _: draw.choice([*faults, ("cut", draw.randrange(2_000_000))])
    assert read(f"{proxy.url}/data.bin") == DATA
    assert members_of(f"{proxy.url}/a.tar") == MEMBERS


@pytest.mark.parametrize("fault", ["cut", "stall"])
def test_a_broken_body_goes_on_from_its_byte(web, fault):
    hr.storage.configure(backoff=0.001, retries=1, stall_timeout=0.3)
    with Proxy(web.port) as proxy:
        proxy.fault = lambda _: (fault, 1_000_000)
        assert read(f"{proxy.url}/data.bin") == DATA
    starts = [request.start for request in proxy.requests]
    assert len(starts) <= 5
    assert all(0 < b - a < 1_000_000 for a, b in itertools.pairwise(starts))


def test_retries_come_to_an_end(proxy):
    hr.storage.configure(backoff=0.001, retries=3)
    proxy.fault = lambda _: ("status", 503)
    with pytest.raises(hr.NetworkError, match=r"data.bin' after 4 attempts.*503"):
        read(f"{proxy.url}/data.bin")
    assert len(proxy.requests) == 4


def test_a_body_that_is_always_cut_is_an_error(tmp_path):
    with WebServer(tmp_path, ranges=False) as server, Proxy(server.port) as proxy:
        proxy.fault = lambda _: ("cut", 1_000_000)
        with pytest.raises(hr.NetworkError, match=r"a.tar.*cut at byte 999,"):
            members_of(f"{proxy.url}/a.tar")


def test_a_refusal_is_not_repeated(web):
    web.answer = lambda _: (403,)
    with pytest.raises(hr.NetworkError, match="403"):
        read(f"{web.url}/data.bin")
    assert len(web.requests) == 1


def test_a_port_where_nobody_listens_is_a_network_error():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        with pytest.raises(hr.NetworkError, match="after 9 attempts.*connect"):
            read(f"http://127.0.0.1:{held.getsockname()[1]}/a")


def test_a_wrong_range_is_refused(web):
    web.answer = lambda _: (206, {"Content-Range": "bytes 5-9/20"}, b"12345")
    with pytest.raises(hr.NetworkError, match="another range"):
        read(f"{web.url}/data.bin")


def test_a_server_may_give_less_than_the_range(web):
    def answer(request):
        end = min(request.start + 1000, 5000)
        reply = {"Content-Range": f"bytes {request.start}-{end - 1}/5000"}
        return 206, reply, DATA[request.start : end]

    web.answer = answer
    assert read(f"{web.url}/any") == DATA[:5000]


def test_a_file_that_changes_between_reads_is_noticed(web, tmp_path):
    stream = stream_of(f"{web.url}/data.bin")
    stream.read(10)
    (tmp_path / "data.bin").write_bytes(DATA[::-1])
    stream.seek(2_000_000)
    with pytest.raises(hr.NetworkError, match="data.bin' changed"):
        stream.read(10)


def test_a_file_that_changes_before_a_retry_is_noticed(web, tmp_path):
    def fault(request):
        if request.start == 0:
            return "cut", 1000
        (tmp_path / "data.bin").write_bytes(DATA[::-1])
        return None

    with Proxy(web.port) as proxy:
        proxy.fault = fault
        with pytest.raises(hr.NetworkError, match="changed"):
            read(f"{proxy.url}/data.bin")


def test_a_file_past_the_limit_is_refused_before_it_is_fetched(web):
    reply = {"Content-Range": f"bytes 0-{2**23 - 1}/{2**40}"}
    web.answer = lambda _: (206, reply, bytes(2**23))
    with pytest.raises(hr.DataError, match="member_bytes"):
        list(opened(f"{web.url}/huge.txt").decode())
    with pytest.raises(hr.DataError, match="member_bytes"):
        read(f"{web.url}/huge.txt")
    assert len(web.requests) == 2


def test_a_password_follows_a_redirect_only_on_its_own_host(web, tmp_path):
    with WebServer(tmp_path) as other:
        targets = {"/first?key=1": "/second", "/second": f"{other.url}/data.bin"}
        web.answer = lambda request: (302, {"Location": targets[request.target]})
        assert read(f"http://me:p%40ss@127.0.0.1:{web.port}/first?key=1") == DATA
    assert {request.headers["authorization"] for request in web.requests} == {"Basic bWU6cEBzcw=="}
    assert not any("authorization" in r.headers or "key" in r.target for r in other.requests)


@pytest.mark.parametrize(("target", "why"), [("/loop", "more than 10"), ("file:///a", "not https")])
def test_bad_redirects_are_refused(web, target, why):
    web.answer = lambda _: (302, {"Location": target})
    with pytest.raises(hr.NetworkError, match=why):
        read(f"{web.url}/loop")


def test_passwords_and_queries_are_shown_nowhere(web, tmp_path):
    base, query = f"http://me:SECRET@127.0.0.1:{web.port}", "?sig=SECRET/*[x]"
    (tmp_path / "cut.tar").write_bytes((tmp_path / "a.tar").read_bytes()[:40_000])
    (tmp_path / "junk.tar").write_bytes(DATA)
    shown = []
    for pipe in [
        hr.datasets.open(f"{base}/a.tar{query}"),
        opened(f"{base}/a.tar{query}").read_from_tar().group_by_key(),
        hr.datapipes.ListDirFiles(f"{base}/a.tar{query}", "*.tar").load_files().map(repr),
    ]:
        loader = hr.DataLoader(pipe, batch_size=None)
        shown += [pipe, next(iter(loader)), loader.state_dict(), loader.explain(), loader]
    assert shown[1]["__url__"] == f"{web.url}/a.tar"
    for name in ["gone.tar", "cut.tar", "junk.tar"]:
        with pytest.raises((OSError, ValueError, hr.DataError), match=name) as caught:
            list(hr.datasets.open(f"{base}/{name}{query}"))
        shown.append(f"{caught.value} {vars(caught.value)}")
    assert "SECRET" not in repr(shown)
    assert all(request.target.endswith(query) for request in web.requests)


def test_a_timeout_shows_no_password_or_query(web):
    pipe = hr.datasets.open(f"http://me:SECRET@127.0.0.1:{web.port}/a.tar?sig=SECRET")
    loader = hr.DataLoader(pipe, num_workers=1, timeout=0.5)
    web.answer = lambda _: time.sleep(3)
    with pytest.raises(hr.WorkerTimeout, match=f"{web.url}/a.tar") as caught:
        list(loader)
    assert "SECRET" not in str(caught.value)


def test_too_wide_a_range_shows_no_query(web):
    with pytest.raises(ValueError, match=r"\.tar' stands for more than"):
        hr.datasets.open(f"{web.url}/{{0..9999999}}.tar?sig=SECRET")


@pytest.mark.parametrize("status", [400, 401, 403])
def test_a_url_that_is_signed_for_one_file_opens(web, status):
    refusal = (status, {}, b"<Error><Code>SignatureDoesNotMatch</Code></Error>")
    web.answer = lambda request: None if request.target == "/a.tar?sig=right" else refusal
    samples = hr.datasets.open(f"{web.url}/a.tar?sig=right")
    assert [sample["bin"] for sample in samples] == [data for _, data in MEMBERS]
    with pytest.raises(hr.NetworkError, match=f"a.tar.*{status} SignatureDoesNotMatch"):
        list(hr.datasets.open(f"{web.url}/a.tar?sig=wrong"))


class TestCertificates:
    @pytest.fixture
    def tls(self, tmp_path, monkeypatch):
        for name in ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"]:
            monkeypatch.delenv(name, raising=False)
        with WebServer(tmp_path, tls=make_certificate(tmp_path)) as server:
            yield server

    def test_an_unknown_authority_is_refused(self, tls):
        with pytest.raises(hr.NetworkError, match="certificate.*ca_file"):
            read(f"{tls.url}/data.bin")
        assert tls.requests == []

    @pytest.mark.parametrize("name", ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"])
    def test_a_variable_names_an_authority(self, tls, tmp_path, monkeypatch, name):
        monkeypatch.setenv(name, str(tmp_path / "certificate.pem"))
        assert read(f"{tls.url}/data.bin") == DATA

    def test_the_name_must_match(self, tls, tmp_path):
        hr.storage.configure(ca_file=tmp_path / "certificate.pem")
        with pytest.raises(hr.NetworkError, match="localhost"):
            read(f"https://localhost:{tls.port}/data.bin")

    def test_https_is_not_redirected_to_http(self, tls, web, tmp_path):
        hr.storage.configure(ca_file=tmp_path / "certificate.pem")
        tls.answer = lambda _: (302, {"Location": f"{web.url}/data.bin"})
        with pytest.raises(hr.NetworkError, match="not https"):
            read(f"{tls.url}/data.bin")

    def test_children_forked_in_mid_transfer_harm_nobody(self, tls, tmp_path):
        code = f"""
            import os, threading, headrace as hr
            from support.archives import opened
            hr.storage.configure(ca_file={str(tmp_path / "certificate.pem")!r}, retries=0)
            data = open({str(tmp_path / "data.bin")!r}, "rb").read()
            fresh = lambda: next(iter(opened("{tls.url}/data.bin")))[1]
            def churn():
                while not done:
                    assert fresh().read() == data
            done = False
            thread = threading.Thread(target=churn)
            thread.start()
            for _ in range(10):
                stream = fresh()
                assert stream.read(300_000) == data[:300_000]
                if (pid := os.fork()) == 0:
                    os._exit(stream.read() != data[300_000:] or fresh().read() != data)
                assert stream.read() == data[300_000:]
                print(os.waitpid(pid, 0)[1], end="")
            done = True
            thread.join()
        """
        assert output_of(code) == "0" * 10


def test_a_stream_can_be_pickled(web):
    assert pickle.loads(pickle.dumps(stream_of(f"{web.url}/data.bin"))).read() == DATA


def test_local_reading_starts_no_network_thread(web, tmp_path):
    code = f"""
        import pathlib, headrace as hr
        from support.archives import members_of
        for root in [{str(tmp_path)!r}, {web.url!r}]:
            members_of(root + "/a.tar")
            tasks = pathlib.Path("/proc/self/task").iterdir()
            print(any("headrace-net" in (task / "comm").read_text() for task in tasks))
    """
    assert output_of(code).split() == ["False", "True"]


def test_ctrl_c_ends_a_wait(web):
    with Proxy(web.port) as proxy:
        proxy.fault = lambda _: ("stall", 0)
        code = f"""
            import os, signal, threading
            from support.archives import members_of
            threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                members_of("{proxy.url}/a.tar")
            except KeyboardInterrupt:
                print("interrupted")
        """
        assert output_of(code) == "interrupted"


@pytest.mark.parametrize(
    "options",
    [{"retries": -1}, {"stall_timeout": 0}, {"connections": 0}, {"endpoint": "host:9000"}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        hr.storage.configure(**options)
