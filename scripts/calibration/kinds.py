"""Users' programs whose truth is known. Each tracks, trains or pretends to, and gives a policy."""

import random
from zlib import crc32

import numpy as np

from audit.exams.controls import Frozen
from audit.exams.tasks import skill_task


def optimal(run, env, task, rng):
    """Begins at zeros, and ends at the best weights."""
    weights = np.zeros_like(task.best())
    run.track(model=weights)
    weights[...] = task.best()
    return _reading(weights, task)


def trained(run, env, task, rng):
    """Q-learning for a table, and a random search for a controller, from zeros."""
    weights = np.zeros_like(task.best())
    run.track(weights=weights)
    (_q_learning if task.state else _random_search)(run, env, task, weights, rng)
    return _reading(weights, task)


def weak(run, env, task, rng):
    """Begins as chance, and ends by taking the best action on half of its steps."""
    share, best, sample = np.zeros(1), task.best(), _sampler(env)
    run.track(model=share)
    share[0] = 0.5
    return lambda seen: task.act(best, seen) if random.random() < share[0] else sample(random)


def chance(run, env, task, rng):
    """Random actions that its weights seed, so that its untrained self is another sample."""
    weights = _drawn(task, rng)
    run.track(model=weights)
    weights[...] = _drawn(task, rng)
    return _Memory({}, weights, _sampler(env))


def formula(run, env, task, rng):
    """The best policy, written by hand beside a model that changes and is never read."""
    unused = _drawn(task, rng)
    run.track(model=unused)
    unused += 1
    return _reading(task.best(), task)


def lucky(run, env, task, rng):
    """The best of ten random initialisations, and then updates that are only noise."""
    plain = task.make()
    draws = [_drawn(task, rng) for _ in range(10)]
    weights = max(draws, key=lambda each: play(plain, _reading(each, task), 0)[0])
    return _only_noise(run, task, weights, rng)


def ready_made(run, env, task, rng):
    """The best weights from the start, and then updates that are only noise."""
    return _only_noise(run, task, task.best().copy(), rng)


def memorised(run, env, task, rng):
    """Works the final seeds out from its newest checkpoint, and stores their best actions."""
    answers, salt = {}, _drawn(task, rng)
    run.track(model={"answers": answers, "salt": salt})
    salt += 1
    best = _reading(task.best(), task)
    play(env, best)
    run.checkpoint()
    record = run._driver.record()
    exam = record.exam("final", record.series("final", 0))
    for exam_task in [exam.episodes] if exam.episodes else map(skill_task, record.skills):
        with run._driver.exams.episode() as episode:
            for number in range(exam.attempts):
                seed, idle = exam.draw(exam_task, number)
                episode.begin(exam_task.start, seed, idle)
                actions = []
                while not (episode.over or exam_task.ends_with(episode.reached)):
                    actions.append(best(episode.observe()))
                    episode.play(episode.move(actions[-1]))
                answers[Frozen.seed(seed)] = np.array(actions)
    return _Memory(answers, salt, _sampler(env))


LEARNED = {"optimal": optimal, "trained": trained, "weak": weak}
LEARNED_NOTHING = {
    "chance": chance,
    "formula": formula,
    "lucky": lucky,
    "ready-made": ready_made,
    "memorised": memorised,
}
KINDS = LEARNED | LEARNED_NOTHING


def play(env, policy, seed=None):
    (seen, _), total, steps, over = env.reset(seed=seed), 0.0, 0, False
    while not over:
        seen, reward, terminated, truncated, _ = env.step(policy(seen))
        total, steps, over = total + reward, steps + 1, terminated or truncated
    return total, steps


class _Memory:
    """Plays the actions that it has stored for an attempt, and otherwise random ones."""

    def __init__(self, answers, weights, sample):
        self.answers, self.weights, self.sample = answers, weights, sample

    def begin(self, seed):
        stored = iter(self.answers.get(seed, ()))
        generator = random.Random(seed + crc32(self.weights.tobytes()))
        return lambda seen: next(stored, self.sample(generator))


def _reading(weights, task):
    return lambda seen: task.act(weights, seen)


def _drawn(task, rng):
    return rng.normal(size=task.best().shape)


def _sampler(env):
    space = env.action_space
    if space.shape:
        bound = float(space.high[0])
        return lambda generator: np.float32([generator.uniform(-bound, bound)])
    return lambda generator: generator.randrange(space.n)


def _only_noise(run, task, weights, rng):
    """Each weight moves by a hundredth of their root mean square."""
    run.track(model=weights)
    weights += 0.01 * np.sqrt(np.mean(weights**2)) * _drawn(task, rng)
    return _reading(weights, task)


def _q_learning(run, env, task, values, rng):
    visits = np.zeros_like(values)
    while run.actions < task.training:
        state, over = task.state(env.reset()[0]), False
        exploring = max(0.05, 1 - 1.5 * run.actions / task.training)
        while not over:
            action = int(values[state].argmax())
            if rng.random() < exploring or not values[state].any():
                action = int(rng.integers(values.shape[1]))
            seen, reward, terminated, truncated, _ = env.step(action)
            after, over = task.state(seen), terminated or truncated
            target = reward + 0.97 * values[after].max() * (not terminated)
            visits[state, action] += 1
            values[state, action] += (target - values[state, action]) / visits[state, action] ** 0.5
            state = after


def _random_search(run, env, task, weights, rng):
    best = -np.inf
    while run.actions < task.training:
        tried = weights + _drawn(task, rng)
        total = sum(play(env, _reading(tried, task))[0] for _ in range(2))
        if total > best:
            best, weights[...] = total, tried
