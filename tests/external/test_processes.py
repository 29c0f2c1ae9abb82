"""Workers, pools and notebooks work as they do without playaudit."""

import signal
from pathlib import Path

import pytest
from jupyter_client.manager import KernelManager

from tests.external.scripts import HEAD, TRAIN, python, records, write
from tests.runs import until


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_worker_inherits_nothing_and_is_refused_a_log(method):
    write(f"""
        import signal, threading
        def work(run):
            try:
                run.log(from_child=1)
            except audit.AuditError as error:
                handlers = signal.getsignal(2) is signal.default_int_handler, signal.getsignal(15)
                return run.seed, *handlers, threading.active_count(), "worker process" in str(error)
        if __name__ == "__main__":
            with audit.start(D, 5) as run:
                run.track(model=None)
                for _ in run.loop(range(3)):
                    with mp.get_context("{method}").Pool(1) as pool:
                        print(*pool.map(work, [run]))
    """)
    done = python()
    assert done.stdout.splitlines() == ["(5, True, <Handlers.SIG_DFL: 0>, 1, True)"] * 3, (
        done.stderr
    )
    assert records()[0].status == "finished"


def test_a_child_that_outlives_the_program_holds_no_lock_and_ends_no_run():
    write("""
        with audit.start(D) as run:
            run.track(model=None)
            if run.resumed:
                sys.exit(print("resumed"))
            if os.fork() == 0:
                sys.exit(0)
            os.wait()
            if os.fork() == 0:
                os.close(1), os.close(2), time.sleep(20)
            os._exit(0)
    """)
    python()
    assert records()[0].status == "dead"
    assert python().stdout == "resumed\n"


def test_a_data_loader_with_workers_is_a_loop_that_resumes_exactly():
    write("""
        import torch
        torch.manual_seed(1)
        model = torch.zeros(1)
        loader = torch.utils.data.DataLoader(torch.arange(60.0), 4, shuffle=True, num_workers=2)
        run = audit.start(D)
        run.track(model=model)
        for number, batch in run.loop(enumerate(loader), lambda seen: 0):
            model.mul_(0.5).add_(batch.sum() + torch.rand(1))
            signal_at(number)
            if number == 4:
                run.checkpoint()
        print(model.item())
    """)
    assert python(at=(9,)).returncode == -signal.SIGKILL
    resumed = python()
    assert "resuming" in resumed.stderr
    write("import shutil; shutil.rmtree('runs')", "clear.py")
    python("clear.py")
    assert resumed.stdout == python().stdout != ""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_an_async_vectors_workers_too_leaves_a_checkpoint(number):
    write("""
        with audit.start(D) as run:
            env = run.record(gymnasium.make_vec("CartPole-v1", 2, "async"))
            run.track(model=None)
            env.reset()
            for turn in run.loop(range(9)):
                for step in range(5):
                    env.step(np.array([step % 2] * 2))
                    signal_at(turn, step)
    """)
    assert python(at=(1, 2), SIGNAL=int(number)).returncode in (-number, 128 + number)
    assert (records()[0].status, records()[0].actions) == ("stopped", 20)
    assert "warm start" not in python().stderr


@pytest.mark.parametrize("heard", ["at once", "after the worker's end"])
def test_ctrl_c_that_ends_a_pools_workers_does_not_leave_the_loop_waiting(heard):
    write("""
        def work(turn):
            if turn == 1 and os.environ["HEARD"] != "at once":
                os.system(f"(sleep 1; kill -INT {os.getppid()}) &")
                os._exit(1)
            signal_at(turn), time.sleep(turn)
        with audit.start(D) as run, mp.get_context("fork").Pool(1) as pool:
            run.track(model=None)
            for turn in run.loop(range(3)):
                pool.map(work, [turn])
    """)
    assert python(at=(1,), SIGNAL=2, HEARD=heard).returncode == -signal.SIGINT
    assert records()[0].status == "stopped"


def test_a_second_ctrl_c_does_not_wait():
    write("""
        with audit.start(D) as run:
            run.track(model=None)
            while run.keep_going():
                while True:
                    os.kill(os.getpid(), 2), time.sleep(0.3)
    """)
    assert python().returncode == -signal.SIGINT


def test_an_exception_with_no_block_fails_the_run_and_a_break_finishes_it():
    write(
        TRAIN.replace("signal_at(seed, step)", "if step == 50 and (run.resumed or 1 / 0): break")
        + "train(1)"
    )
    assert "ZeroDivisionError" in python().stderr
    assert (records()[0].status, records()[0].actions) == ("failed", 40)
    printed = python().stdout
    assert (records()[0].status, records()[0].actions) == ("finished", 51)
    assert python().stdout == printed


def test_a_notebook_goes_on_after_mishaps_and_trains_anew_when_edited(tmp_path, monkeypatch):
    write(TRAIN + "train(1)")
    expected = python().stdout
    (tmp_path / "runs").rename("plain")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    manager = KernelManager(transport="ipc", ip="kernel")  # a free port could be taken meanwhile
    manager.start_kernel(cwd=tmp_path)
    client = manager.client()

    def execute(code):
        printed = []

        def gather(message):
            if message["content"].get("name") == "stdout":
                printed.append(message["content"]["text"])

        # With `stop_on_error`, the kernel drops a request that comes soon after an error.
        options = {"output_hook": gather, "stop_on_error": False, "timeout": 120}
        reply = client.execute_interactive(code, **options)["content"]
        return reply.get("ename") or "".join(printed)

    body = TRAIN.partition("def train(seed, rate=0.1):\n")[2]
    cell = "seed, rate = 1, 0.1\n" + "".join(line[4:] for line in body.splitlines(keepends=True))
    try:
        client.start_channels()
        client.wait_for_ready(timeout=120)
        execute(HEAD + "def signal_at(_, step): mishaps.get(step, int)()")
        execute("def wait():\n    while os.path.exists('there'): time.sleep(0.05)")
        execute("mishaps = {70: lambda: (open('there', 'w'), wait(), time.sleep(0.2))}")
        client.execute(cell, stop_on_error=False)
        until(Path("there").exists)
        manager.interrupt_kernel()
        Path("there").unlink()
        assert client.get_shell_msg(timeout=120)["content"]["ename"] == "KeyboardInterrupt"
        assert (records()[0].status, records()[0].actions) == ("stopped", 71)
        execute("mishaps = {150: lambda: 1 / 0}")
        assert execute(cell) == "ZeroDivisionError"
        execute("mishaps = {}")
        assert execute(cell) == execute(cell) == expected
        execute("def plot(): pass")
        assert (execute(cell), len(records())) == (expected, 1)

        assert execute(cell.replace("0.1", "0.2", 1)) != expected
        execute("def signal_at(_, step): pass")
        assert (execute(cell), len(records())) == (expected, 3)

        timed = f"%%time\n# then evaluate\nagent = agent\n{cell}"
        agent = "class Agent:\n    @staticmethod\n    def act(): return 1\nagent = Agent()"
        for before, runs in ((agent, 4), ("def evaluate(): pass", 4), (agent.replace("1", "2"), 5)):
            execute(before)
            assert (execute(timed).startswith(expected), len(records())) == (True, runs)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert {each.status for each in records()} == {"finished"}
