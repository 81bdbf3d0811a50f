"""Signal handlers and the interpreter's exit, at awkward moments."""

import pytest

from support.processes import output_of

SIGNAL_WHILE_STOPPING = """
    import os, signal, time, headrace as hr
    from support.faulty import Numbers
    owner = os.getpid()
    def resist(_):
        signal.signal(signal.SIGTERM, lambda *_: os.kill(owner, signal.SIGUSR1) or os._exit(0))
        os.kill(owner, signal.SIGUSR2)
        time.sleep(1000)
    def handler(*_):
        {handler}
    signal.signal(signal.SIGUSR1, handler)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
    loader = hr.DataLoader(
        Numbers(4, range(4), resist), num_workers=1, multiprocessing_context={method!r}
    )
    batches = iter(loader)
    signal.sigwait([signal.SIGUSR2])
    try:
        {stop}
        time.sleep(0.1)
    except KeyboardInterrupt:
        print("interrupted")
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_ctrl_c_while_a_dropped_iterator_stops_its_workers_is_raised_afterwards(method):
    parts = {"stop": "del batches", "handler": "raise KeyboardInterrupt", "method": method}
    assert output_of(SIGNAL_WHILE_STOPPING.format(**parts)) == "interrupted"


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_signal_handler_can_close_a_loader_that_is_stopping_its_workers(method):
    parts = {"stop": "signal.alarm(1); next(batches)", "handler": "loader.close()"}
    assert output_of(SIGNAL_WHILE_STOPPING.format(**parts, method=method)) == "interrupted"


def test_a_signal_ends_a_run_of_batches_that_are_all_left_out():
    code = """
        import signal, warnings, headrace as hr
        from support.faulty import Numbers
        warnings.simplefilter("ignore")
        dataset = Numbers(10**9, range(10**9), lambda _: 1 / 0)
        batches = iter(hr.DataLoader(dataset, num_workers=1, on_error="skip", max_error_share=1))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            next(batches)
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert output_of(code) == "interrupted"


def test_an_iterator_that_is_advanced_from_inside_itself_refuses():
    code = """
        import headrace as hr
        from support.faulty import Numbers
        batches = iter(hr.DataLoader(Numbers(4, {0}, lambda _: next(batches))))
        try:
            next(batches)
        except hr.Error as error:
            print(error)
        print(len(list(batches)))
    """
    refusal, rest = output_of(code).splitlines()
    assert "already" in refusal
    assert rest == "3"


def test_an_interrupted_stream_does_not_seem_to_have_ended():
    code = """
        import headrace as hr
        class Stream(hr.IterableDataset):
            def __iter__(self):
                raise KeyboardInterrupt
        batches = iter(hr.DataLoader(Stream()))
        for _ in range(2):
            try:
                next(batches)
            except BaseException as error:
                print(type(error).__name__)
    """
    assert output_of(code).split() == ["KeyboardInterrupt", "Error"]


@pytest.mark.parametrize("place", ["dataset", "collate_fn"])
@pytest.mark.parametrize("workers", [0, 2])
def test_a_program_exits_cleanly_while_its_threads_are_in_user_code(workers, place):
    code = f"""
        import threading, time, headrace as hr
        from support.faulty import Numbers
        inside = threading.Event()
        def linger(_):
            inside.set()
            while True:
                time.sleep(0.001)
        class SlowToGo:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)
        time.last_to_go = SlowToGo()
        loader = hr.DataLoader(
            Numbers(9, range(9) if {place == "dataset"} else (), linger),
            collate_fn=linger if {place == "collate_fn"} else None,
            num_workers={workers}, worker_type="thread", join_timeout=0.1,
        )
        threading.Thread(target=next, args=(iter(loader),), daemon=True).start()
        threading.excepthook = lambda _: None
        inside.wait()
        print("done")
    """
    assert output_of(code) == "done"
