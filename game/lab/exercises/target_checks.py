"""Checks the Q-learning update and the two targets.

A target is a combination of choices, such as which network gives the next value. Computing every
combination, with the usual wrong choices among them, shows which mistakes an answer has made.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from game.lab.exercises.checks import AnswerError, FloatArray, convert_array
from game.lab.policies.policy_file import CodeFile

MAX_POINTS = 3
_BATCH_SIZE, _STATE_COUNT = 24, 5
_SAMPLE_COUNT, _EPSILON, _MAX_FREQUENCY_ERROR = 300, 0.6, 0.13  # five standard errors

# By feedback, which is empty for the right choice, and that comes first.
type Choices = Mapping[str, Any]


class Transitions(NamedTuple):
    rewards: FloatArray
    terminated: Any
    truncated: Any
    discount: Any


def check_dqn_target(file: CodeFile, seed: int) -> None:
    _check_target(file, seed, is_double=False)


def check_double_dqn_target(file: CodeFile, seed: int) -> None:
    _check_target(file, seed, is_double=True)


def _check_target(file: CodeFile, seed: int, is_double: bool) -> None:
    rng = np.random.default_rng(seed)
    batch = _create_transitions(rng)
    # Each way of ending a game meets each pair of greedy actions, so every mistake shows.
    values = np.sort(rng.uniform(-5, 5, (2, _BATCH_SIZE, 2)).round(2) + np.array([0, 0.005]))
    is_reversed = np.arange(_BATCH_SIZE) // np.array([[4], [8]]) % 2 == 1
    online, target = np.where(is_reversed[..., None], values[..., ::-1], values)
    arguments = batch.rewards, batch.terminated, batch.truncated, online, target, batch.discount
    result, final_arguments = file.call_function("compute_targets", *arguments)
    actual = convert_array(result, (_BATCH_SIZE,), "The result of compute_targets")

    def describe_case(index: int) -> str:
        return (
            f"With reward {batch.rewards[index]:g}, terminated {batch.terminated[index]}, "
            f"truncated {batch.truncated[index]}, next_q_online {online[index].round(3).tolist()}, "
            f"next_q_target {target[index].round(3).tolist()} and discount {batch.discount:g}"
        )

    next_values = _list_network_values(online, target, is_double)
    _diagnose(actual, batch, next_values, {"": lambda targets: targets}, describe_case)
    if not all(map(np.array_equal, arguments, final_arguments, strict=True)):
        raise AnswerError(
            "The targets are right, but an argument was changed in place, which would corrupt the "
            "caller's data. Compute new arrays.",
            points=MAX_POINTS - 1,
        )


def _list_network_values(online: FloatArray, target: FloatArray, is_double: bool) -> Choices:
    rows = np.arange(len(online))
    double, swapped = target[rows, online.argmax(1)], online[rows, target.argmax(1)]
    if is_double:
        return {
            "": double,
            "The networks are swapped: the online network selects the action, and the target "
            "network gives its value.": swapped,
            "This is DQN's target: the target network both selects the action and gives its value. "
            "Select with next_q_online.": target.max(1),
            "The online network both selects the action and gives its value. Take the value from "
            "next_q_target.": online.max(1),
            "It uses the index of the best action as its value. Look that index up in "
            "next_q_target.": online.argmax(1),
            "It selects the worst next action, not the best.": target[rows, online.argmin(1)],
            "It takes the smaller of the two networks' maxima. Select the action with one network, "
            "and take its value from the other.": np.minimum(online.max(1), target.max(1)),
        }
    return {
        "": target.max(1),
        "The networks are swapped: the next value comes from the online network. Use "
        "next_q_target.": online.max(1),
        "This is Double DQN's target. DQN takes the target network's own maximum.": double,
        "The maximum is over the whole batch. Take one for each row, with axis=1.": target.max(),
        **_list_wrong_reductions(target),
    }


def _list_wrong_reductions(values: FloatArray) -> Choices:
    return {
        "It uses the index of the best next action (argmax), not its value.": values.argmax(1),
        "It averages the next actions' values. Take the best one.": values.mean(1),
        "It adds up the next actions' values. Take the best one.": values.sum(1),
        "It takes the worst next action's value, not the best.": values.min(1),
    }


def check_q_update(file: CodeFile, seed: int) -> None:
    rng = np.random.default_rng(seed)
    batch = _create_transitions(rng)._replace(truncated=False)
    tables = rng.uniform(-5, 5, (_BATCH_SIZE, _STATE_COUNT, 2)).round(2)
    rows = np.arange(_BATCH_SIZE)
    states, actions = rng.integers(_STATE_COUNT, size=_BATCH_SIZE), rows // 4 % 2
    next_states = (states + rng.integers(1, _STATE_COUNT, _BATCH_SIZE)) % _STATE_COUNT
    rate = round(rng.uniform(0.1, 0.4), 2)
    actual = np.zeros(_BATCH_SIZE)
    columns = states, actions, batch.rewards, next_states, batch.terminated
    for index, transition in enumerate(zip(*(each.tolist() for each in columns), strict=True)):
        table, entry = tables[index], transition[:2]
        result, (updated, *_) = file.call_function(
            "update_q_table", table, *transition, rate, batch.discount
        )
        updated = convert_array(updated, table.shape, "q_table")
        actual[index], updated[entry] = updated[entry], table[entry]
        if not np.array_equal(updated, table):
            raise AnswerError("It changes other entries than q_table[state, action].")
    old, next_q = tables[rows, states, actions], tables[rows, next_states]
    if np.array_equal(actual, old):
        advice = "" if result is None else " It returns a value instead."
        raise AnswerError(f"q_table is unchanged.{advice} Assign to q_table[state, action].")

    def describe_case(index: int) -> str:
        return (
            f"With q_table[state, action] {old[index]:g}, reward {batch.rewards[index]:g}, "
            f"terminated {batch.terminated[index]}, q_table[next_state] {next_q[index].tolist()}, "
            f"learning_rate {rate:g} and discount {batch.discount:g}"
        )

    next_values = {
        "": next_q.max(1),
        "It uses the same action in the next state. Q-learning takes the best one.": (
            next_q[rows, actions]
        ),
        "It takes the best value of state, not of next_state.": tables[rows, states].max(1),
        "The maximum is over the whole table, not over q_table[next_state].": tables.max((1, 2)),
        **_list_wrong_reductions(next_q),
    }
    updates = {
        "": lambda targets: old + rate * (targets - old),
        "It ignores learning_rate, and replaces the entry by the target.": lambda targets: targets,
        "It adds the target, not the error: subtract the old value from the target.": (
            lambda targets: old + rate * targets
        ),
        "It moves away from the target: the error is the target minus the old value.": (
            lambda targets: old - rate * (targets - old)
        ),
        "It replaces the entry by the step, and loses the old value: use +=.": (
            lambda targets: rate * (targets - old)
        ),
        "The weights are swapped: learning_rate is the target's, not the old value's.": (
            lambda targets: rate * old + (1 - rate) * targets
        ),
    }
    _diagnose(actual, batch, next_values, updates, describe_case)


def check_exploration(file: CodeFile, seed: int) -> None:
    table = np.array([[2.0, -3.0], [-4.0, -2.0]])  # the greedy action equals the state

    def measure_other_frequency(epsilon: float, sample_count: int) -> float:
        """Return how often the action is not the greedy one."""
        other_count = 0
        for index in range(sample_count):
            rng, state = np.random.default_rng([seed, index]), index % 2
            action, _ = file.call_function("sample_action", table, state, epsilon, rng)
            if action not in (0, 1):
                raise AnswerError(f"sample_action returned {action!r:.60}, not the action 0 or 1.")
            other_count += action != state
        return other_count / sample_count

    if frequency := measure_other_frequency(0.0, 40):
        raise AnswerError(
            "With an epsilon of 0, sample_action takes the worst action, not the best."
            if frequency == 1
            else "With an epsilon of 0, sample_action is not always greedy. Epsilon is the "
            "probability of a random action."
        )
    frequency = measure_other_frequency(_EPSILON, _SAMPLE_COUNT)
    if abs(frequency - _EPSILON / 2) > _MAX_FREQUENCY_ERROR:
        advice = "A random action is either of the two, so half of them are the greedy one."
        raise AnswerError(
            f"With an epsilon of {_EPSILON}, {frequency:.0%} of the actions are not greedy, where "
            f"about {_EPSILON / 2:.0%} should be. {advice if frequency else 'It never explores.'}"
        )
    rngs = np.random.default_rng(seed).spawn(40)
    if len({file.call_function("sample_action", table, 0, 1.0, rng)[0] == 1 for rng in rngs}) == 1:
        raise AnswerError("With an epsilon of 1, sample_action always takes the same action.")


def _create_transitions(rng: np.random.Generator) -> Transitions:
    indices = np.arange(_BATCH_SIZE)
    rewards = rng.uniform(-1, 1, _BATCH_SIZE).round(2)
    return Transitions(rewards, indices % 2 == 1, indices % 4 > 1, round(rng.uniform(0.6, 0.9), 2))


def _diagnose(
    actual: FloatArray,
    batch: Transitions,
    next_values: Choices,
    updates: Choices,
    describe_case: Callable[[int], str],
) -> None:
    """Raises AnswerError unless `actual` is what the right choices give.

    A wrong next value loses all points, because the questions differ in it. Any other loses two.
    """
    rewards, terminated, truncated, discount = batch
    masks = {
        "": ~terminated,
        "It bootstraps past a crash: where terminated is True, the target is the reward alone.": 1,
        "The use of terminated is inverted: the next value counts where it is False.": terminated,
    }
    if np.any(truncated):
        masks |= {
            "It treats a time limit as a crash: where only truncated is True, the next value "
            "still counts.": ~(terminated | truncated),
            "It bootstraps past a crash, and stops at a time limit: use terminated, not "
            "truncated.": ~truncated,
        }
    sums: Choices = {
        "": lambda mask, value: rewards + discount * mask * value,
        "The next value is not discounted.": lambda mask, value: rewards + mask * value,
        "The reward is missing.": lambda mask, value: discount * mask * value,
        "The reward is discounted too. Only the next value is.": (
            lambda mask, value: discount * (rewards + mask * value)
        ),
        "A crash loses its reward. Only the next value is dropped.": (
            lambda mask, value: mask * (rewards + discount * value)
        ),
    }
    candidates: list[tuple[Sequence[str], FloatArray]] = [
        (keys, updates[keys[3]](sums[keys[2]](masks[keys[1]], next_values[keys[0]])))
        for keys in itertools.product(next_values, masks, sums, updates)
    ]
    is_right = np.isclose(actual, expected := candidates[0][1], atol=1e-4)
    if is_right.all():
        return
    index = int(is_right.argmin())
    example = f"{describe_case(index)}, it gives {actual[index]:.5g}, not {expected[index]:.5g}."
    for keys, values in candidates:
        if np.allclose(actual, values, atol=1e-4):
            mistakes = list(filter(None, keys))
            points = 0 if keys[0] else max(MAX_POINTS - 2 * len(mistakes), 0)
            raise AnswerError(*mistakes, example, points=points)
    if is_right[~terminated].all():
        raise AnswerError(
            "It is wrong only after a crash, where the target is the reward.", example
        )
    raise AnswerError(example)
