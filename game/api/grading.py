"""`write_exercises` and `grade`, which `flappy exercises` and `flappy grade` call."""

import textwrap
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from game.api.arguments import PathArgument, convert_path
from game.api.display import TextDisplay
from game.api.tables import format_table, remove_control_characters
from game.errors import FlappyLabError
from game.lab.evaluation.results import check_number
from game.lab.evaluation.tournament.archives import Extractor
from game.lab.evaluation.tournament.students import is_zip_file
from game.lab.exercises import grading
from game.lab.exercises.grading import QuestionGrade, StudentGrade
from game.lab.exercises.questions import QUESTIONS, find_question, write_starters
from game.progress import create_progress_bar, update_progress_bar
from game.world.seeds import MAX_USER_SEED
from saves.outputs import encode_csv, write_outputs

CSV_FILE_NAME = "grades.csv"
_LINE_WIDTH, _INDENT = 100, "    "


class Grades(TextDisplay, list[QuestionGrade]):
    """One student's result: a row for each question."""

    def to_json(self) -> list[dict[str, Any]]:
        return [asdict(row) for row in self]

    def __str__(self) -> str:
        total = sum(row.points for row in self), sum(row.max_points for row in self)
        cells = [(row.name, f"{row.points}/{row.max_points}") for row in self]
        *headings, total_line = format_table([*cells, ("total", "{}/{}".format(*total))], "<>")
        lines = []
        for row, heading in zip(self, headings, strict=True):
            lines.append(heading)
            for text in map(
                remove_control_characters, [*row.feedback, *(f"Note: {n}." for n in row.notes)]
            ):
                lines += textwrap.wrap(
                    text, _LINE_WIDTH, initial_indent=_INDENT, subsequent_indent=_INDENT
                )
        return "\n".join([*lines, total_line])


class Gradebook(TextDisplay, list[StudentGrade]):
    """A class's result: a row for each student, by name."""

    def to_json(self) -> list[dict[str, Any]]:
        return [asdict(row) for row in self]

    def __str__(self) -> str:
        cells = [("name", *(each.name[:2] for each in QUESTIONS), "total", "")]
        for row in self:
            points = (str(grade.points) for grade in row.questions)
            cells.append((row.name, *points, f"{row.points}/{row.max_points}", _get_note(row)))
        lines = format_table(cells, f"<{'>' * len(QUESTIONS)}><")
        return "\n".join([*lines, f"The feedback is in {CSV_FILE_NAME} (--output), and in --json."])


def write_exercises(directory: PathArgument) -> list[Path]:
    """Write the starter files that `directory` lacks, and return them. None is ever replaced."""
    return write_starters(convert_path("directory", directory))


def grade(
    path: PathArgument, *, seed: int = 0, output: PathArgument | None = None, progress: bool = True
) -> Grades | Gradebook:
    """Run and mark an exercise file, one student's directory or zip file, or a whole class's.

    `seed` selects the games and the test values. `output` is a directory for `grades.csv`.
    """
    path = convert_path("path", path)
    check_number("seed", seed, 0, MAX_USER_SEED)
    if not path.exists():
        raise FlappyLabError(f"There is no file or directory called {str(path)!r}.")
    directory = None if output is None else convert_path("output", output)
    if directory:
        directory.mkdir(parents=True, exist_ok=True)  # to fail before the long part
    if path.is_dir() or is_zip_file(path):
        rows, is_class = _grade_students(path, int(seed), progress)
    elif question := find_question(path):
        result = grading.grade_file(question, path, int(seed), is_output_visible=True)
        rows = [StudentGrade(path.name, result.points, result.max_points, questions=[result])]
        is_class = False
    else:
        names = ", ".join(each.file_name for each in QUESTIONS)
        raise FlappyLabError(f"{path} is not a directory, a zip file, or one of: {names}.")
    if directory:
        _write_csv(directory, rows)
    return Gradebook(rows) if is_class else Grades(rows[0].questions)


def _grade_students(path: Path, seed: int, progress: bool) -> tuple[list[StudentGrade], bool]:
    rows: list[StudentGrade] = []
    with closing(Extractor()) as extractor:
        students, is_class = grading.find_students(path, extractor)
        with create_progress_bar("grade", is_visible=progress and is_class) as bar:
            for student in students:
                update_progress_bar(bar, len(rows) / len(students), student.name)
                rows.append(grading.grade_student(student, seed))
            update_progress_bar(bar, 1)
    return rows, is_class


def _get_note(row: StudentGrade) -> str:
    notes = [f"{grade.name[:2]} {note}" for grade in row.questions for note in grade.notes]
    return row.error or "; ".join(notes)


def _write_csv(directory: Path, rows: Sequence[StudentGrade]) -> None:
    names = [grade.name for grade in rows[0].questions]
    columns = ["name", "student_id", "points", "max_points", *names, "error", "notes", "feedback"]
    cells = []
    for row in rows:
        grades = [] if row.error else row.questions
        feedback = [f"{each.name}: {' '.join(each.feedback)}" for each in grades if each.feedback]
        cells.append(
            asdict(row)
            | {grade.name: grade.points for grade in row.questions}
            | {"notes": None if row.error else _get_note(row), "feedback": "\n".join(feedback)}
        )
    write_outputs(directory, {CSV_FILE_NAME: encode_csv(columns, cells)})
