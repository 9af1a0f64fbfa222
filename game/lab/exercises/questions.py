"""The six questions, and their starter files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

from game.lab.exercises import replay_checks, target_checks
from game.lab.exercises.checks import Check
from game.lab.exercises.play_checks import PlayCheck
from game.lab.policies.policy_file import CodeFile, PolicyFile

README_NAME = "README.md"
POLICY_CHECK = PlayCheck(
    "hard", 100, (4, 15, 28), "The lowest safe place to flap leaves the most room above the bird."
)
CHALLENGE_CHECK = PlayCheck(
    "Storm", 200, (18, 25, 27), "One threshold reaches about 22. Prepare for the next gap."
)


@dataclass(frozen=True)
class Question:
    name: str
    checks: Sequence[Check[Any]]
    file_type: type[CodeFile] = CodeFile

    @property
    def file_name(self) -> str:
        return f"{self.name}.py"

    @property
    def max_points(self) -> int:
        return sum(check.max_points for check in self.checks)


QUESTIONS = (
    Question("q1_policy", [Check(len(POLICY_CHECK.pass_marks), POLICY_CHECK)], PolicyFile),
    Question(
        "q2_q_learning",
        [
            Check(target_checks.MAX_POINTS, target_checks.check_q_update),
            Check(1, target_checks.check_exploration),
        ],
    ),
    Question("q3_dqn_target", [Check(target_checks.MAX_POINTS, target_checks.check_dqn_target)]),
    Question(
        "q4_double_dqn_target",
        [Check(target_checks.MAX_POINTS, target_checks.check_double_dqn_target)],
    ),
    Question(
        "q5_replay_buffer",
        [
            Check(1, replay_checks.check_length),
            Check(1, replay_checks.check_batches),
            Check(1, replay_checks.check_eviction),
            Check(1, replay_checks.check_uniformity),
        ],
    ),
    Question("q6_challenge", [Check(len(CHALLENGE_CHECK.pass_marks), CHALLENGE_CHECK)], PolicyFile),
)
# A platform or a browser numbers a file that it has seen before, and Notepad can add ".txt".
ANSWER_NAME = re.compile(
    rf"({'|'.join(each.name for each in QUESTIONS)})(-\d+| ?\(\d+\))?\.py(\.txt)?", re.IGNORECASE
)


def find_question(path: Path) -> Question | None:
    match = ANSWER_NAME.fullmatch(path.name)
    return next((each for each in QUESTIONS if match and each.name == match[1].lower()), None)


def read_starters() -> dict[str, str]:
    """Return the text of each file, by its name."""
    directory = resources.files("game.lab.exercises") / "starters"
    names = README_NAME, *(question.file_name for question in QUESTIONS)
    texts = {name: (directory / f"{name}.txt").read_text(encoding="utf-8") for name in names}
    for question in QUESTIONS:
        if isinstance(check := question.checks[0].run, PlayCheck):
            name = question.file_name
            texts[name] = texts[name].replace("{marks}", check.describe_marks())
    return texts


def write_starters(directory: Path) -> list[Path]:
    """Write the files that `directory` lacks, and return them. It never replaces one."""
    directory.mkdir(parents=True, exist_ok=True)
    # Also a renamed answer, which an empty starter beside it would displace in grading.
    answered = {
        question.file_name for question in filter(None, map(find_question, directory.iterdir()))
    }
    paths = []
    for name, text in read_starters().items():
        path = directory / name
        if name not in answered and not path.exists(follow_symlinks=False):
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
            paths.append(path)
    return paths
