import csv
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

from game import api
from game.lab.evaluation.tournament.similarity import Signature
from game.lab.exercises import grading, play_checks
from game.lab.exercises.checks import AnswerError
from game.lab.exercises.questions import POLICY_CHECK, QUESTIONS
from game.lab.policies import policy_file
from tests.helpers import ThresholdPolicy

SOLUTIONS_DIRECTORY = Path(__file__).with_name("solutions")
Q1, Q2, Q3, Q4, Q5, Q6 = QUESTIONS
TARGET = "rewards + discount * (1 - terminated) * next_values"
UPDATE = "+= learning_rate * (target - q_table[state, action])"
INDICES = "rng.integers(len(self), size=batch_size)"
DOUBLE = "next_q_online.argmax(axis=1)\n    next_values = next_q_target"


def read_solution(question):
    return (SOLUTIONS_DIRECTORY / question.file_name).read_text(encoding="utf-8")


class InProcessFile:
    """A `CodeFile` without the process, whose start is most of a check's time."""

    def __init__(self, source):
        self.names = {"np": np}
        exec(source, self.names)

    def call_function(self, name, *arguments):
        arguments = pickle.loads(pickle.dumps(arguments))
        result = eval(name, self.names)(*arguments)
        if name == "ReplayBuffer":
            self.names["instance"], result = result, None
        return json.loads(json.dumps([result, arguments], default=self.encode_value))

    @staticmethod
    def encode_value(value):
        return value.tolist() if hasattr(value, "tolist") else repr(value)


def grade_source(question, source, seed=0):
    file = InProcessFile(source)
    results = [grading._run_check(check, file, seed) for check in question.checks]
    feedback = " ".join(line for _, lines in results for line in lines)
    return sum(points for points, _ in results), feedback


def test_the_reference_solutions_earn_every_point(run_flappy):
    result = run_flappy("grade", SOLUTIONS_DIRECTORY, "--json")
    rows = json.loads(result.stdout)
    assert [(row["name"], row["points"]) for row in rows] == [
        (question.name, question.max_points) for question in QUESTIONS
    ]
    assert (result.exit_code, sum(row["max_points"] for row in rows)) == (0, 20)
    assert not any(row["notes"] for row in rows)


def test_starters_earn_nothing_and_say_where_to_begin(run_flappy, tmp_path):
    directory = tmp_path / "my course"
    assert run_flappy("exercises", directory).exit_code == 0
    readme = (directory / "README.md").read_text(encoding="utf-8")
    for grade in api.grade(directory):
        assert grade.points == 0
        assert grade.feedback[0].startswith(
            f"Not started: write your code in {grade.name}.py, line"
        )
        assert f"| {grade.max_points} |" in readme.split(f"| `{grade.name}.py`")[1].splitlines()[0]
    assert "4, 15 and 28" in (directory / Q1.file_name).read_text(encoding="utf-8")


def test_writing_the_starters_again_keeps_every_answer(tmp_path):
    api.write_exercises(tmp_path)
    (tmp_path / Q1.file_name).write_text("mine")
    (tmp_path / Q2.file_name).rename(tmp_path / "Q2_q_learning (1).py")
    (tmp_path / Q3.file_name).unlink()
    assert api.write_exercises(tmp_path) == [tmp_path / Q3.file_name]
    assert (tmp_path / Q1.file_name).read_text() == "mine"


@pytest.mark.parametrize(
    ("question", "old", "new", "expected_points", "expected_text"),
    [
        (Q2, "0 if terminated else ", "", 2, "bootstraps past a crash"),
        (Q2, "q_table[next_state].max()", "q_table[next_state, action]", 1, "same action"),
        (Q2, "[next_state].max()", "[next_state].argmax()", 1, "(argmax), not its value"),
        (Q2, "[next_state].max()", "[state].max()", 1, "not of next_state"),
        (Q2, UPDATE, "= target", 2, "ignores learning_rate"),
        (Q2, UPDATE, "+= learning_rate * target", 2, "subtract the old value"),
        (Q2, "q_table[state, action] +=", "return", 1, "returns a value instead"),
        (Q2, "q_table[state, action] +=", "q_table[state] +=", 1, "other entries"),
        (Q2, "< epsilon", "> epsilon", 3, "not always greedy"),
        (Q2, "< epsilon", "< 0", 3, "never explores"),
        (Q2, "rng.integers(2)", "1 - q_table[state].argmax()", 3, "half of them"),
        (Q2, "rng.integers(2)", "rng.integers(1)", 3, "always takes the same action"),
        (Q2, "[state].argmax()", "[state].max()", 3, "not the action 0 or 1"),
        (Q3, "(1 - terminated) * ", "", 1, "bootstraps past a crash"),
        (Q3, "(1 - terminated)", "terminated", 1, "inverted"),
        (Q3, "(1 - terminated)", "~(terminated | truncated)", 1, "time limit as a crash"),
        (Q3, "next_q_target.max", "next_q_online.max", 0, "networks are swapped"),
        (Q3, "max(axis=1)", "max()", 0, "axis=1"),
        (Q3, "max(axis=1)", "max(axis=1, keepdims=True)", 0, "shape (24, 24), not (24,)"),
        (Q3, "discount * ", "", 1, "not discounted"),
        (Q3, TARGET, "(rewards + discount * next_values) * ~terminated", 1, "loses its reward"),
        (Q3, TARGET, "rewards + next_values", 0, "reward alone. The next value is not discounted"),
        (Q3, TARGET, f"np.where(terminated, -1, {TARGET})", 0, "only after a crash"),
        (Q3, TARGET, f"2 * ({TARGET})", 0, "it gives"),
        (
            Q3,
            "return rewards +",
            "return np.add(rewards, 0, out=next_q_online[:, 0]) +",
            2,
            "place",
        ),
        (Q3, "return ", "", 0, "`return` missing"),
        (Q4, "(1 - terminated) * ", "", 1, "bootstraps past a crash"),
        (Q4, DOUBLE, "next_q_target.argmax(axis=1)\n    next_values = next_q_online", 0, "swapped"),
        (Q4, "next_q_online.argmax", "next_q_target.argmax", 0, "This is DQN's target"),
        (Q4, "= next_q_target[", "= next_q_online[", 0, "The online network both"),
        (Q5, "min(self.count, self.capacity)", "self.capacity", 2, "an empty slot"),
        (Q5, "self.count % self.capacity", "min(self.count, self.capacity - 1)", 3, "the oldest"),
        (
            Q5,
            "        for array,",
            "        if self.count > 7: return\n        for array,",
            3,
            "ignores",
        ),
        (Q5, "array[indices]", f"array[{INDICES}]", 1, "same indices"),
        (Q5, INDICES, "rng.integers(len(self) - 1, size=batch_size)", 3, "upper limit"),
        (Q5, INDICES, "np.arange(batch_size)", 3, "Every batch is the same"),
        (Q5, INDICES, "np.arange(4) + rng.integers(len(self) - 3)", 3, "consecutive"),
        (Q5, "return [array[indices] for array in self.arrays]", "return [[0] * 5] * 4", 1, "list"),
    ],
)
def test_feedback_names_the_mistake(question, old, new, expected_points, expected_text):
    source = read_solution(question)
    assert old in source
    points, feedback = grade_source(question, source.replace(old, new, 1))
    assert expected_text in feedback
    assert points == expected_points


@pytest.mark.parametrize(
    ("question", "old", "new"),
    [
        (Q2, "rng.integers(2)", "rng.random() < 0.5"),
        (Q3, TARGET, f"list(np.float32({TARGET}))"),
        (Q4, TARGET, "np.where(terminated, rewards, rewards + discount * next_values)"),
        (Q5, INDICES, "rng.choice(len(self), batch_size, replace=False)"),
    ],
)
def test_other_right_answers_pass_with_another_seed(question, old, new):
    source = read_solution(question)
    assert old in source
    assert grade_source(question, source.replace(old, new), seed=1) == (question.max_points, "")


@pytest.mark.parametrize(
    ("threshold", "expected_points", "expected_text"),
    [(-999, 0, "never flaps"), (90, 0, "too early"), (20, 0, "too late"), (30, 1, "needs 15")],
)
def test_a_weak_policy_is_told_how_it_crashes(threshold, expected_points, expected_text):
    policy = api.create_policy(lambda batch: batch[:, 1] < threshold, batched=True)
    with pytest.raises(AnswerError, match=expected_text) as error:
        POLICY_CHECK(policy, 0)
    assert error.value.points == expected_points


@pytest.mark.parametrize(
    ("statement", "expected_text"),
    [
        ("while True: pass", "line 2: it was still running here"),
        ("exit()", "Remove the call of exit()"),
        ("input('Name?')", "remove the call of input()"),
        ("import os; os._exit(3)", "exit code 3"),
        ("return {(1, 2): 3}", "TypeError"),
        ("if arguments[1]: pass", "np.where"),
        ("return (", "line 2: SyntaxError"),
    ],
)
def test_code_that_fails_gets_feedback(tmp_path, monkeypatch, statement, expected_text):
    if "while" in statement:
        monkeypatch.setattr(policy_file, "CALL_TIMEOUT_SECONDS", 0.1)
    path = tmp_path / Q3.file_name
    path.write_text(f"def compute_targets(*arguments):\n    {statement}")
    (grade,) = api.grade(path)
    assert grade.points == 0
    assert expected_text in " ".join(grade.feedback)
    assert str(tmp_path) not in " ".join(grade.feedback)


def test_many_slow_calls_end_at_the_timeout_of_the_check(tmp_path, monkeypatch):
    monkeypatch.setattr(grading, "CHECK_TIMEOUT_SECONDS", 0.2)
    path = tmp_path / Q1.file_name
    path.write_text("import time\n" + read_solution(Q1).replace("return", "time.sleep(1); return"))
    assert api.grade(path)[0].feedback == ["It is too slow: a check may take 0.2 s."]


def test_a_policy_that_acts_as_a_pretrained_agent_is_noted(monkeypatch):
    monkeypatch.setattr(play_checks, "MAX_SCORE", 5)
    signatures = {"the shipped rule": Signature(ThresholdPolicy(38))}
    monkeypatch.setattr(grading, "load_pretrained_signatures", lambda: signatures)
    (grade,) = api.grade(SOLUTIONS_DIRECTORY / Q1.file_name)
    assert grade.notes == ["acts as the shipped rule does in 100.0% of test states"]


def test_a_class_gets_one_row_for_each_student(run_flappy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    solution = read_solution(Q3)
    marker_path = tmp_path / "ran"
    with zipfile.ZipFile("class.zip", "w") as archive:
        noisy = f"print('{{}}' * 9999)\nopen('log.txt', 'w')\n{solution}".encode("utf-16")
        archive.writestr("=Zoë_1001_assignsubmission_file/work/q3_dqn_target.py", noisy)
        archive.writestr("=Zoë_1001_assignsubmission_file/setup.py", f"open({marker_path!r}, 'w')")
        archive.writestr("Ben_1002_assignsubmission_file/work.zip", "damaged")
        archive.writestr("Carl_1003_assignsubmission_onlinetext/onlinetext.html", "Sorry")
        archive.writestr("dora_LATE_1004_5001_q3_dqn_target-1.py", "from helper import *")
        archive.writestr("dora_LATE_1004_5002_helper.py", solution.replace("discount * ", ""))
    result = run_flappy("grade", "class.zip", "--json", "--output", "out")
    rows = json.loads(result.stdout)
    assert [(row["name"], row["points"], row["max_points"]) for row in rows] == [
        *(("=Zoë", 3, 20), ("Ben", 0, 20), ("Carl", 0, 20), ("dora", 1, 20))
    ]
    assert "work.zip: it is damaged" in rows[1]["error"]
    assert "only onlinetext.html" in rows[2]["error"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["class.zip", "out"]
    with Path("out/grades.csv").open(encoding="utf-8-sig") as file:
        first, *_, last = csv.DictReader(file)
    assert (first["name"], first["student_id"], first[Q3.name]) == ("'=Zoë", "1001", "3")
    assert "not discounted" in last["feedback"]


def test_one_students_zip_file_is_marked_by_question(tmp_path):
    with zipfile.ZipFile(tmp_path / "ana.zip", "w") as archive:
        archive.writestr("work/q3_dqn_target.py", read_solution(Q3))
        archive.writestr("work/weights_101_20000_final.npy", "")
        archive.writestr("work/old/q3_dqn_target.py", "")
    grades = api.grade(tmp_path / "ana.zip")
    assert [grade.points for grade in grades] == [0, 0, 3, 0, 0, 0]
    assert "used q3_dqn_target.py, not old/q3_dqn_target.py" in str(grades)
    assert "q1_policy.py is missing" in str(grades)


@pytest.mark.parametrize(
    ("name", "expected_text"),
    [("absent", "no file or directory"), ("mine.py", "one of: q1_policy.py"), (".", "holds no")],
)
def test_a_path_without_exercises_is_refused(run_flappy, tmp_path, name, expected_text):
    (tmp_path / "mine.py").write_text("")
    result = run_flappy("grade", tmp_path / name)
    assert (result.exit_code, result.stdout) == (1, "")
    assert expected_text in result.stderr
