"""However a script writes its loop, a resume is exact or says why it is not."""

from pathlib import Path

import pytest

from tests.external.scripts import python, records, unbroken_and_resumed, write

LEARN = """
import asyncio, functools, queue, tqdm, types
np.random.seed(1)
run, weights, own = audit.start(D), np.zeros(2), types.SimpleNamespace(step=0)
env = run.record(gymnasium.make("CartPole-v1"))
def learn(*amounts):
    env.reset(seed=0), env.step(0)
    weights[:] = weights[0] / 1.01 + sum(amounts), weights[1] + 1
    signal_at(int(weights[1]))
"""
HIDDEN = """
import noise
from explorer import explore
class Agent:
    def __init__(self):
        self.rate, self.memory, self.ids = 1.0, [], iter(range(999))
    def state_dict(self):
        return {"weights": weights}
    def load_state_dict(self, state):
        weights[:] = state["weights"]
class Decay:
    value = 1.0
    def step(self):
        self.value *= 0.9
        return self.value
def draw(draws=np.random.default_rng(2)):
    return draws.random()
def curriculum(order):
    level = 0
    for task in order:
        level += int(weights[1] > 5 * level)
        yield level + task / 30
agent, decay, uniform = Agent(), Decay().step, np.random.default_rng(3).random
other = functools.partial(draw, np.random.default_rng(4))
run.track(model=agent)
for phase in [{"rate": 1.0}, {"rate": 0.5}]:
    for _, level in run.loop(enumerate(curriculum(np.random.permutation(30)))):
        learn(level, phase["rate"], agent.rate, len(agent.memory), decay(), draw(), other(),
              uniform(), noise.draws.random(), explore(), np.random.rand())
        agent.rate, phase["rate"] = agent.rate * 0.9, phase["rate"] * 0.9
        agent.memory.append(level)
"""
DRAWS = "import numpy as np\ndraws = np.random.default_rng(0)\n"
TRACK = "run.track(model=weights, own=own)\n"
ASK = "if not run.keep_going(): break"
EXACT = {
    "hidden state": HIDDEN,
    "a bar's length": f"""{TRACK}
for step in (bar := tqdm.tqdm(run.loop(range(60)))):
    learn(step / len(bar))
""",
    "a value that is its first again, and a checkpoint in mid-turn": f"""{TRACK}
action, turns = int(weights[0] > 0), 0
while turns < 60 and run.keep_going():
    learn(1 + action)
    if turns == 43:
        run.checkpoint()
    action, turns = (turns + 1) % 2, turns + 1
""",
    "a generator's growing list, and an empty queue": f"""{TRACK}
def tasks():
    for task in (known := [1]):
        yield task
        known.extend([task + 1] * (task < 60))
messages = queue.Queue()
for task in run.loop(tasks()):
    messages.put(task), learn(messages.get())
""",
    "a loop that goes on by itself": f"""{TRACK}
for own.step in np.arange(own.step, 60):
    {ASK}
    learn(own.step)
""",
}
WARM = {
    "the loop over batch began": f"for batch in [[0]] * 60:\n    {ASK}\n    learn(1)",
    "the loop over late began": f"for late in [[0]] * 60:\n    learn(1)\n    {ASK}",
    "the loop over level began": f"for level in ['easy'] * 60:\n    {ASK}\n    learn(1)",
    "the loop over own.step began": f"for own.step in range(60):\n    {ASK}\n    learn(1)",
    "the loop over _ began": f"for _ in range(3):\n for _ in range(20):\n  {ASK}\n  learn(1)",
    "the loop over enumerate() began": """
def turns():
    while weights[1] < 60 and run.keep_going():
        yield
for number, _ in enumerate(turns()):
    learn(number)
""",
    "the loop over item began": f"""
async def items():
    for number in range(60):
        yield number
async def main():
    async for item in items():
        {ASK}
        learn(item)
asyncio.run(main())
""",
    "called in more than one place": """
def train(turns):
    while turns and run.keep_going():
        learn(turns := turns - 1)
train(30)
train(30)
""",
    "called in mid-turn": """
while weights[1] < 60 and run.keep_going():
    run.checkpoint() if weights[1] == 49 else None
    learn(1)
""",
    "waiting cannot be stored": """
waiting = queue.Queue()
for step in run.loop(range(60)):
    waiting.put(step), learn(waiting.qsize())
""",
}


@pytest.mark.parametrize("case", EXACT)
def test_these_resume_exactly_and_are_no_warm_start(case):
    Path("noise.py").write_text(DRAWS)
    explore = "@np.errstate(all='ignore')\ndef explore():\n    return draws.random()\n"
    Path("explorer.py").write_text(DRAWS + explore)
    write(f"{LEARN}{EXACT[case]}print(weights.tolist())")
    expected, resumed = unbroken_and_resumed((50,))
    assert (resumed.stdout, records()[0].warm_starts) == (expected, 0), resumed.stderr
    assert "warm start" not in resumed.stderr


@pytest.mark.parametrize("reason", WARM)
def test_these_do_not_and_say_why(reason):
    write(LEARN + TRACK + WARM[reason])
    assert python(at=(50,)).returncode == -9
    assert reason in python().stderr.partition("warm start: ")[2]


def test_a_fork_gives_new_settings_to_a_generator_and_to_a_loop_of_phases():
    script = f"""{LEARN}{TRACK}
def rates(given):
    first = given.rate
    for _ in range(30):
        yield first + given.rate
settings = types.SimpleNamespace(rate=RATE)
for scale in (RATE, RATE / 10):
    for phase in [{{"rate": 2 * scale}}]:
        for rate in run.loop(rates(settings)):
            learn(rate, scale, phase["rate"])
print(rate, scale, phase["rate"], settings.rate)
"""
    write(script.replace("RATE", "1.0"))
    assert python(at=(50,)).returncode == -9
    write(script.replace("RATE", "5.0"))
    assert python(AUDIT_IF_CHANGED="fork").stdout == "10.0 0.5 1.0 5.0\n"
