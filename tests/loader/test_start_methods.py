"""Workers started by fork, spawn and forkserver."""

import json
import textwrap

import pytest

from support.parity import output_of, run_python

METHODS = ["fork", "spawn", "forkserver"]

SCRIPT = """
    import json, multiprocessing, os, random, sys
    import headrace as hr

    STARTED_BY = os.getpid()

    class Tagged(int):
        pass

    class Talks:
        def __init__(self, context, manager):
            self.queue, self.lock = context.Queue(), context.Lock()
            self.count, self.seen = context.RawValue("i", 0), manager.dict()

        def __getitem__(self, index):
            self.queue.put(index)
            with self.lock:
                self.count.value += 1
            self.seen[index] = True
            return index

    class Splits(hr.IterableDataset):
        def __iter__(self):
            info = hr.get_worker_info()
            return iter(range(info.id, 6, info.num_workers))

    def main(method):
        context = multiprocessing.get_context(method)
        found = {}

        def load(dataset, **options):
            options = {"num_workers": 2, "multiprocessing_context": context, **options}
            with hr.DataLoader(dataset, **{"collate_fn": sum, **options}) as loader:
                return list(loader)

        class Local:
            def __getitem__(self, index):
                return index + hr.get_worker_info().dataset.offset

        found["local"] = load(
            Local(), sampler=range(4), batch_size=2, collate_fn=lambda samples: samples[::-1],
            worker_init_fn=lambda _: setattr(hr.get_worker_info().dataset, "offset", 10),
        )
        found["class"] = [type(one) is Tagged for one in load([Tagged(1)], collate_fn=max)]
        found["stream"] = load(Splits())
        pipe = hr.datapipes.IterableWrapper(range(6)).map(lambda x: -x).filter(lambda x: x % 2)
        found["pipe"] = load(pipe)
        draws = lambda **more: load(range(3), collate_fn=lambda _: random.random(), seed=1, **more)
        found["draws"] = draws() == draws(num_workers=0, multiprocessing_context=None)
        with context.Manager() as manager:
            talks = Talks(context, manager)
            load(talks, sampler=range(8))
            heard = sorted(talks.queue.get(timeout=60) for _ in range(8))
            found["talks"] = [heard, talks.count.value, sorted(talks.seen.keys())]
        loader = hr.DataLoader(
            range(4), 2, num_workers=2, multiprocessing_context=method, persistent_workers=True
        )
        found["persistent"] = [[batch.tolist() for batch in loader] for _ in range(2)]
        multiprocessing.set_start_method(method, force=True)
        importers = load([0], collate_fn=started_by, multiprocessing_context=None)
        found["forked"] = importers == [os.getpid()]
        print(json.dumps(found))

    def started_by(samples):
        return sys.modules["__main__"].__dict__.get("STARTED_BY")

    if __name__ == "__main__":
        main(sys.argv[1])
"""


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("source", ["file", "command line"])
def test_lambdas_local_classes_queues_locks_and_managers_reach_workers(method, source, tmp_path):
    (tmp_path / "main.py").write_text(textwrap.dedent(SCRIPT))
    program = [tmp_path / "main.py"] if source == "file" else ["-c", textwrap.dedent(SCRIPT)]
    result = run_python(*program, method)
    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(result.stdout) == {
        "local": [[11, 10], [13, 12]],
        "class": [True],
        "stream": list(range(6)),
        "pipe": [-1, -3, -5],
        "draws": True,
        "talks": [list(range(8)), 8, list(range(8))],
        "persistent": [[[0, 1], [2, 3]]] * 2,
        "forked": method == "fork",
    }


def test_shared_tensors_stay_shared_and_others_private():
    code = """
        import torch, headrace.torch as ht

        class Writes(ht.Dataset):
            def __init__(self):
                self.shared, self.private = torch.zeros(4).share_memory_(), torch.zeros(4)

            def __len__(self):
                return 4

            def __getitem__(self, index):
                self.shared[index] = self.private[index] = 1
                return ht.get_worker_info().num_workers

        for method in ("fork", "spawn", "forkserver"):
            data = Writes()
            (batch,) = ht.DataLoader(data, 4, num_workers=2, multiprocessing_context=method)
            sums = [int(one.sum()) for one in (batch, data.shared, data.private)]
            print(*sums, data.private.is_shared())
    """
    assert output_of(code).splitlines() == ["8 4 0 False"] * 3


@pytest.mark.parametrize("method", METHODS[1:])
def test_a_script_without_a_main_guard_is_told_so(method, tmp_path):
    (tmp_path / "main.py").write_text(
        "import headrace as hr\n"
        "data = [bytes(1_000_000)]\n"
        f"list(hr.DataLoader(data, num_workers=2, multiprocessing_context={method!r}))\n"
    )
    result = run_python(tmp_path / "main.py", timeout=60)
    assert result.returncode == 1
    assert "if __name__ == '__main__':" in result.stderr
    assert result.stderr.splitlines()[-1].startswith("headrace.WorkerDied")


def test_what_cannot_be_pickled_raises_in_the_caller():
    code = """
        import threading, headrace as hr
        try:
            iter(hr.DataLoader([threading.Lock()], num_workers=1, multiprocessing_context="spawn"))
        except TypeError as error:
            print(error)
    """
    assert "cannot pickle '_thread.lock'" in output_of(code)
