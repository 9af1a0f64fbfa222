"""Marks a student's files. Each runs in a process of its own, as a policy file does."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from game.errors import FlappyLabError
from game.lab.evaluation.tournament import students
from game.lab.evaluation.tournament.archives import Extractor
from game.lab.evaluation.tournament.similarity import Signature, load_pretrained_signatures
from game.lab.evaluation.tournament.students import Student, format_names
from game.lab.exercises.checks import AnswerError, Check
from game.lab.exercises.questions import ANSWER_NAME, QUESTIONS, Question, find_question
from game.lab.policies.policy_file import CodeFile, PolicyError, PolicyFile

LOAD_TIMEOUT_SECONDS, CHECK_TIMEOUT_SECONDS = 10.0, 60.0
# By the text in an error that calls for it.
_ADVICE = {
    "SystemExit": "Remove the call of exit().",
    "EOFError": "The grader gives no input: remove the call of input().",
    "after the timeout": "Look for a loop that never ends, and move any training under "
    '`if __name__ == "__main__":`.',
    "could not be broadcast": "Check the shapes: a maximum over the actions needs axis=1.",
    "truth value of an array": "`if` and max() take one value: use np.where and np.max.",
}


@dataclass(frozen=True)
class QuestionGrade:
    """The fields are the JSON keys."""

    name: str
    points: int
    max_points: int
    feedback: list[str]
    notes: list[str] = field(default_factory=list)  # facts for the teacher, which cost no points


@dataclass(frozen=True)
class StudentGrade:
    """The fields are the JSON keys. With an `error`, no question could be marked."""

    name: str
    points: int
    max_points: int
    student_id: str | None = None
    error: str | None = None
    questions: list[QuestionGrade] = field(default_factory=list)


def find_students(path: Path, extractor: Extractor) -> tuple[list[Student], bool]:
    """Return the students in a directory or a zip file, and whether they are a class."""
    root = students.open_class(path, extractor)
    found = students.find_students(root, extractor, ANSWER_NAME)
    has_answers = any(find_question(file.path) for each in found for file in each.files)
    if not has_answers and not any(each.student_id or each.errors for each in found):
        raise FlappyLabError(
            f"{path} holds no exercise file, such as {QUESTIONS[0].file_name}. "
            "`flappy exercises DIRECTORY` writes them."
        )
    return found, found[0].label != root.label


def grade_student(student: Student, seed: int) -> StudentGrade:
    grades = []
    has_answers = False
    for question in QUESTIONS:
        files = [each for each in student.files if find_question(each.path) is question]
        if not files:
            feedback = [f"{question.file_name} is missing.", *student.errors]
            grades.append(QuestionGrade(question.name, 0, question.max_points, feedback))
            continue
        has_answers = True
        files.sort(key=lambda each: (len(each.label.parts), each.path.name != question.file_name))
        grades.append(grade := grade_file(question, files[0].path, seed))
        if len(files) > 1:
            used_name, *other_names = student.list_names(files)
            grade.notes.append(f"used {used_name}, not {format_names(other_names)}")
    return StudentGrade(
        student.name,
        sum(grade.points for grade in grades),
        sum(grade.max_points for grade in grades),
        student.student_id,
        None if has_answers else student.describe_missing("exercise file"),
        grades,
    )


def grade_file(
    question: Question, path: Path, seed: int, is_output_visible: bool = False
) -> QuestionGrade:
    """Run the file at `path`. Whatever it does, the result is a grade."""
    points, feedback, notes = 0, list[str](), list[str]()
    open_file = partial(
        question.file_type,
        path,
        load_timeout_seconds=LOAD_TIMEOUT_SECONDS,
        working_directory=path.absolute().parent,
        is_output_visible=is_output_visible,
    )
    file = None
    try:
        for check in question.checks:
            file = file or open_file()
            # The worker's timeout is for one call, and a check makes thousands.
            timer = threading.Timer(CHECK_TIMEOUT_SECONDS, file.kill)
            start_time = time.monotonic()
            timer.start()
            try:
                check_points, check_feedback = _run_check(check, file, seed)
                points += check_points
                feedback += check_feedback
                if isinstance(file, PolicyFile) and points:
                    notes += _describe_matches(file)
            except PolicyError as error:
                slow = f"It is too slow: a check may take {CHECK_TIMEOUT_SECONDS:g} s."
                is_slow = time.monotonic() - start_time >= CHECK_TIMEOUT_SECONDS
                lines = [slow] if is_slow else _describe_failure(error, path)
                if lines[0] in feedback:  # the checks share the code that fails
                    break
                feedback += lines
                file.close()
                file = None  # the next check gets a new process, since it may call other code
            finally:
                timer.cancel()
    except (PolicyError, OSError) as error:
        feedback += _describe_failure(error, path)
    finally:
        if file:
            file.close()
    feedback = list(dict.fromkeys(feedback))
    return QuestionGrade(question.name, points, question.max_points, feedback, notes)


def _run_check(check: Check[Any], file: CodeFile, seed: int) -> tuple[int, Sequence[str]]:
    try:
        remark = check.run(file, seed)
    except AnswerError as error:
        return error.points, error.feedback
    return check.max_points, [remark] if remark else []


def _describe_matches(policy: PolicyFile) -> list[str]:
    """A file can load a pretrained agent. Whether that is allowed is the teacher's decision."""
    try:
        matches = Signature(policy).find_matches(load_pretrained_signatures())
    except PolicyError:  # it need not work on General
        return []
    return [match.describe() for match in matches[:1]]


def _describe_failure(error: Exception, path: Path) -> Sequence[str]:
    message = str(error).replace(str(path), path.name)
    location, _, cause = message.partition(": ")
    if cause.startswith("NotImplementedError"):
        return [f"Not started: write your code in {location}, in place of the `raise`."]
    return [message, *(advice for text, advice in _ADVICE.items() if text in cause)]
