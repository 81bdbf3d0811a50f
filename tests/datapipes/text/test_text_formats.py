"""JSONL, tables and lines, against Python's own modules and pyarrow."""

import contextlib
import csv
import functools
import gzip
import http.server
import io
import json
import os
import pickle
import subprocess
import sys
import threading

import pyarrow.csv
import pyarrow.json
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import headrace as hr

ROWS = [
    {"id": 1, "name": "Zoë, the first", "score": 0.5, "zip": "007", "ok": True},
    {"id": 2, "name": 'say "hi"\ntwice', "score": 2.0, "zip": "120", "ok": False},
    {"id": 3, "name": None, "score": None, "zip": "900", "ok": True},
]


def as_csv(rows=ROWS, **options):
    file = io.StringIO()
    writer = csv.DictWriter(file, rows[0], **{"lineterminator": "\n", **options})
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue()


def as_jsonl(rows=ROWS):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def write(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def exactly(rows):
    """Tells 1 from 1.0 and True, and one order of keys from another."""
    return repr(list(rows))


def both_ways(path, content, **options):
    """The file, and the same compressed, which is streamed."""
    plain = hr.datasets.open(write(path, content), **options)
    packed = write(path.with_name(path.name + ".gz"), gzip.compress(path.read_bytes(), 1))
    return plain, hr.datasets.open(packed, **options)


def assert_reads_as(expected, path, content, **options):
    plain, packed = both_ways(path, content, **options)
    assert exactly(plain) == exactly(packed) == exactly(expected)
    assert exactly(plain[i] for i in reversed(range(len(plain)))) == exactly(expected[::-1])


def skipping(dataset):
    loader = hr.DataLoader(dataset, batch_size=None, on_error="skip")
    return list(loader)


@contextlib.contextmanager
def limits(**values):
    before = hr.set_limits(**values)
    try:
        yield
    finally:
        hr.set_limits(**before)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=60)
@given(
    st.lists(st.dictionaries(st.text(), JSON, max_size=4), min_size=1, max_size=5),
    st.booleans(),
    st.sampled_from([None, 1]),
)
def test_json_reads_as_the_json_module_wrote_it(tmp_path_factory, rows, ascii, indent):
    folder = tmp_path_factory.mktemp("json")
    lines = "\n".join(json.dumps(row, ensure_ascii=ascii) for row in rows)
    assert_reads_as(rows, folder / "a.jsonl", lines)
    assert_reads_as(rows, folder / "a.json", json.dumps(rows, ensure_ascii=ascii, indent=indent))


@settings(max_examples=100)
@given(
    st.lists(st.tuples(*[st.text(' ,;\t"\nxé', max_size=6)] * 3), max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_table_reads_as_the_csv_module_wrote_it(tmp_path_factory, cells, delimiter, quoting, end):
    rows = [
        {"n": n, "a": a or None, "b": b or None, "c": c or None}
        for n, (a, b, c) in enumerate(cells)
    ]
    rows.append({"n": -1, "a": "x", "b": "x", "c": "x"})
    text = as_csv(rows, delimiter=delimiter, quoting=quoting, lineterminator=end)
    assert_reads_as(rows, tmp_path_factory.mktemp("csv") / "a.csv", text)


def test_large_files_read_as_in_pyarrow(tmp_path):
    rows = [
        {"n": n, "x": n / 7, "text": 'a "b",\n' * (n % 50) + "é" * (70_000 * (n == 900)) + "."}
        for n in range(3000)
    ]
    pyarrow.csv.write_csv(pyarrow.Table.from_pylist(rows), tmp_path / "made")
    options = pyarrow.csv.ParseOptions(newlines_in_values=True)
    expected = pyarrow.csv.read_csv(tmp_path / "made", parse_options=options).to_pylist()
    assert_reads_as(expected, tmp_path / "a.csv", (tmp_path / "made").read_bytes())
    expected = pyarrow.json.read_json(write(tmp_path / "made", as_jsonl(rows))).to_pylist()
    assert_reads_as(expected, tmp_path / "a.jsonl", as_jsonl(rows).replace("\n", "\r\n"))
    assert_reads_as(expected, tmp_path / "a.json", json.dumps(rows, indent=2).encode("utf-16"))


CLEAN = as_csv()
SAVED = {
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": as_csv(delimiter=";"),
    "decimal commas": as_csv(delimiter=";").replace(".", ","),
    "tabs": as_csv(delimiter="\t"),
    "sep line": "sep=|\n" + as_csv(delimiter="|"),
    "blank rows": "\n" + as_csv(lineterminator="\n\n,,,,\n \n"),
    "title": "Scores of 2024\n\n" + CLEAN,
    "padded title": "Scores,,,,\nExported on,Monday,,,\n,,,,\n" + CLEAN,
    "trailing delimiters": as_csv(lineterminator=",\n"),
    "spaces": as_csv(delimiter="|").replace("|", "| "),
    "no last line end": CLEAN[:-1],
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_as_people_save_it_reads_like_the_clean_one(tmp_path, way):
    assert_reads_as(ROWS, tmp_path / "a.csv", SAVED[way])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_json_lines_as_people_save_them_read_like_the_clean_ones(tmp_path, encoding):
    text = "\r\n" + as_jsonl().replace("\n", " \r\n\t\r\n")
    assert_reads_as(ROWS, tmp_path / "a.jsonl", text.encode(encoding))


@pytest.mark.parametrize(("name", "text"), [("a.csv", CLEAN), ("a.jsonl", as_jsonl())])
def test_a_legacy_encoding_is_read_when_stated_and_never_guessed(tmp_path, name, text):
    assert_reads_as(ROWS, tmp_path / name, text.encode("cp1252"), encoding="cp1252")
    assert_reads_as(ROWS, tmp_path / name, text.encode("latin-1"), encoding="latin-1")
    with pytest.raises(hr.DataError, match=r"line \d.*not UTF-8.*encoding="):
        list(hr.datasets.open(tmp_path / name))
    with pytest.raises(ValueError, match="no encoding named 'klingon'"):
        hr.datasets.open(tmp_path / name, encoding="klingon")


def test_lines_are_those_of_a_python_text_file(tmp_path):
    path = write(tmp_path / "made", "a, b\r\n\n c\t\rd\x0c\u2028e\n\nf")
    with path.open(encoding="utf-8") as file:
        expected = [{"text": line.removesuffix("\n")} for line in file]
    assert_reads_as(expected, tmp_path / "a.txt", path.read_bytes())


@pytest.mark.parametrize(
    ("content", "format"),
    [
        (CLEAN, "csv"),
        (SAVED["tabs"], "tsv"),
        (as_jsonl(), "jsonl"),
        (json.dumps(ROWS, indent=1), "jsonl"),
        ("Well, it was late.\nSo, we left.\n", "text"),
    ],
)
def test_a_file_without_an_extension_is_told_by_content(tmp_path, content, format):
    assert hr.datasets.open(write(tmp_path / "data", content)).format == format


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-2", ""], [1, -2, None]),
        (["1", "2.5", "1e3"], [1.0, 2.5, 1000.0]),
        (["1", "007"], ["1", "007"]),
        (["1", "x"], ["1", "x"]),
        (["1", "NA"], [1, None]),
        (["FR", "NA"], ["FR", "NA"]),
        (["1", "9" * 20], ["1", "9" * 20]),
        (['"1,234"', "5"], ["1,234", "5"]),
        (["TRUE", "false"], [True, False]),
        (["true", "1"], ["true", "1"]),
    ],
)
def test_a_column_has_one_type(tmp_path, cells, expected):
    text = "key,cell\n" + "".join(f"k,{cell}\n" for cell in cells)
    assert_reads_as([{"key": "k", "cell": cell} for cell in expected], tmp_path / "a.csv", text)


def test_a_column_has_one_type_in_all_files(tmp_path):
    write(tmp_path / "0.csv", "")
    write(tmp_path / "1.csv", "a,b\n1,2\n")
    write(tmp_path / "2.csv", "Title\na,b\n1.5,x\n")
    assert exactly(hr.datasets.open(tmp_path)) == exactly(
        [{"a": 1.0, "b": "2"}, {"a": 1.5, "b": "x"}]
    )
    write(tmp_path / "3.csv", "a,c\n1,2\n")
    with pytest.raises(hr.DataError, match=r"3\.csv.*not the header of the first file.*a, b"):
        hr.datasets.open(tmp_path)


def test_a_late_cell_of_another_type_is_an_error_that_names_the_remedy(tmp_path):
    text = "n,text\n" + f"1,{'x' * 10_000}\n" * 1800 + "1.5,x\n"
    for dataset in both_ways(tmp_path / "a.csv", text):
        with pytest.raises(hr.DataError, match=r"line 1,802.*'1.5'.*types=\{'n': 'float'\}"):
            list(dataset)
    assert hr.datasets.open(tmp_path / "a.csv", types={"n": float})[-1]["n"] == 1.5


def test_types_can_be_stated(tmp_path):
    path = write(tmp_path / "a.csv", "a,b,c\n007,1,1\n")
    dataset = hr.datasets.open(path, types={"a": int, "b": "str", "c": bool})
    assert exactly(dataset) == exactly([{"a": 7, "b": "1", "c": True}])
    commas = write(tmp_path / "a.tsv", "a\tb\n0,5\t1,2\n")
    assert hr.datasets.open(commas, types={"a": float})[0] == {"a": 0.5, "b": "1,2"}
    with pytest.raises(ValueError, match="'d', but .* has only a, b, c"):
        hr.datasets.open(path, types={"d": int})


def test_a_header_is_not_guessed_where_it_is_in_doubt(tmp_path):
    assert_reads_as([{"column_0": 1, "column_1": 2}] * 2, tmp_path / "a.csv", "1,2\n1,2\n")
    path = write(tmp_path / "b.csv", "land,2020\nPeru,5\n")
    with pytest.raises(hr.DataError, match="header=True or header=False"):
        hr.datasets.open(path)
    assert list(hr.datasets.open(path, header=True)) == [{"land": "Peru", "2020": 5}]
    assert len(hr.datasets.open(path, header=False)) == 2


def test_tab_separated_text_may_have_bare_quotes(tmp_path):
    rows = [{"text": '"Hi," she said', "n": 1}, {"text": '"unclosed', "n": 2}]
    assert_reads_as(rows, tmp_path / "a.tsv", 'text\tn\n"Hi," she said\t1\n"unclosed\t2\n')


@pytest.mark.parametrize(
    ("name", "bad", "cause"),
    [
        ("a.jsonl", b'{"n": 5', "not valid JSON"),
        ("a.jsonl", b"[5]", "a list of 1, where a JSON object"),
        ("a.jsonl", b'{"n": "\xff"}', "not UTF-8"),
        ("a.jsonl", b'{"n": ' + b"[" * 9 + b"]" * 9 + b"}", "'nesting'"),
        ("a.jsonl", b'{"n": "' + b"x" * 200_000 + b'"}', "'line_bytes'"),
        ("a.csv", b"5", "fewer cells"),
        ("a.csv", b"5,a,b", "more cells"),
        ("a.csv", b'5,"a', "quote that is not closed"),
        ("a.csv", b'5,"a"b"', "not doubled"),
    ],
    ids=range(9),
)
def test_a_bad_line_is_named_and_costs_one_sample(tmp_path, name, bad, cause):
    rows = [{"n": n, "text": "a\nb"} for n in range(100)]
    text = (as_csv if name == "a.csv" else as_jsonl)(rows)
    before = (as_csv if name == "a.csv" else as_jsonl)(rows[:70]).encode()
    line = before.count(b"\n") + 1
    with limits(nesting=5, line_bytes=1000):
        for dataset in both_ways(
            tmp_path / name, before + bad + b"\n" + text.encode()[len(before) :]
        ):
            place = rf"{name}(.gz)?', line {line} \(byte {len(before):,}\), .*{cause}"
            with pytest.raises(hr.DataError, match=place):
                list(dataset)
            with pytest.warns(match=cause):
                assert skipping(dataset) == rows


def test_a_loop_goes_on_after_a_bad_line(tmp_path):
    rows = iter(hr.datasets.open(write(tmp_path / "a.jsonl", '{"a": 1}\n{\n{"a": 1, "a": 2}')))
    assert next(rows) == {"a": 1}
    with pytest.raises(hr.DataError, match="line 2"):
        next(rows)
    assert list(rows) == [{"a": 2}]


def test_a_json_array_that_is_cut_anywhere_is_an_error(tmp_path):
    text = '[{"a": "]\\""}, {"a": [{}]} ]'
    for end in range(1, len(text)):
        with pytest.raises(hr.DataError, match="cut short"):
            hr.datasets.open(write(tmp_path / "a.json", text[:end]), "jsonl")


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.csv.gz", "a.txt.gz"])
def test_an_endless_line_is_refused(tmp_path, name):
    start = b"a,b\n" * 200 if "csv" in name else b""
    path = write(tmp_path / name, gzip.compress(start + b"x" * (40 << 20), 1))
    with limits(line_bytes=1 << 20), pytest.raises(hr.DataError, match="'line_bytes'"):
        list(hr.datasets.open(path))


def test_a_file_that_is_cut_is_an_error(tmp_path):
    rows = [{"n": n, "pad": os.urandom(40).hex()} for n in range(5000)]
    plain, packed = both_ways(tmp_path / "a.jsonl", as_jsonl(rows))
    for name, dataset in {"a.jsonl": plain, "a.jsonl.gz": packed}.items():
        os.truncate(tmp_path / name, (tmp_path / name).stat().st_size // 2)
        with pytest.raises(hr.DataError, match=name):
            list(dataset)


def test_a_file_may_grow_after_opening_but_not_be_replaced(tmp_path):
    path = write(tmp_path / "a.txt", "aaaa\nbbbb\n")
    os.utime(path, (1, 1))
    grown, replaced = hr.datasets.open(path), hr.datasets.open(path)
    write(path, "aaaa\nbbbb\ncccc\n")
    assert list(grown) == [{"text": "aaaa"}, {"text": "bbbb"}]
    write(path, "xx\nyyyyyyyy\n")
    with pytest.raises(hr.DataError, match="a.txt' has changed since it was opened"):
        replaced[1]


def test_a_cached_index_is_used_until_the_file_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("HEADRACE_CACHE", str(tmp_path / "cache"))
    path = write(tmp_path / "a.txt", "0123456789\n" * 200_000)
    assert len(hr.datasets.open(path)) == len(hr.datasets.open(path)) == 200_000
    kept = sum(file.stat().st_size for file in (tmp_path / "cache").rglob("*") if file.is_file())
    assert 0 < kept < 7 * 200_000
    assert hr.datasets.open(write(path, "01234\n" * 300_000))[-1] == {"text": "01234"}


@pytest.mark.parametrize(
    "workers",
    [
        {"worker_type": "thread"},
        {"worker_type": "process"},
        pytest.param(
            {"worker_type": "process", "multiprocessing_context": "spawn"}, marks=pytest.mark.long
        ),
    ],
)
def test_workers_give_the_same_rows(tmp_path, workers):
    rows = [{"n": n, "text": f"row {n}"} for n in range(500)]
    for dataset in both_ways(tmp_path / "a.csv", as_csv(rows), columns=["text"]):
        loader = hr.DataLoader(dataset, batch_size=64, num_workers=2, **workers)
        assert [text for batch in loader for text in batch["text"]] == [row["text"] for row in rows]


@pytest.mark.parametrize(
    "content", [CLEAN.encode(), gzip.compress(as_jsonl().encode())], ids=["csv", "jsonl.gz"]
)
def test_stdin_is_read_by_spawned_workers_too(content):
    program = (
        "import headrace as hr; print(list(hr.DataLoader(hr.datasets.open('-'), batch_size=None, "
        "num_workers=1, worker_type='process', multiprocessing_context='spawn')))"
    )
    done = subprocess.run([sys.executable, "-c", program], input=content, capture_output=True)
    assert done.stdout.decode().strip() == exactly(ROWS), done.stderr


@pytest.mark.parametrize("scheme", ["", "file://", "local://"])
def test_a_remote_manifest_may_not_name_a_local_file(tmp_path, scheme):
    local = write(tmp_path / "a.txt", "text")
    write(tmp_path / "metadata.csv", f"file_name,label\n{scheme}{local},1\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            with pytest.raises(hr.DataError, match="no usable path in the column 'file_name'"):
                list(hr.datasets.open(f"http://127.0.0.1:{server.server_port}/metadata.csv"))
        finally:
            server.shutdown()


def test_a_range_of_urls_is_opened_in_a_few_requests(tmp_path):
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            requests.append(self.path)

    for number in range(40):
        write(tmp_path / f"{number:02}.jsonl", as_jsonl([{"n": number}]))
    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            dataset = hr.datasets.open(f"http://127.0.0.1:{server.server_port}/{{00..39}}.jsonl")
            assert set(requests) == {"/00.jsonl"}
            assert len(requests) <= 8
            assert list(pickle.loads(pickle.dumps(dataset))) == [{"n": n} for n in range(40)]
        finally:
            server.shutdown()
