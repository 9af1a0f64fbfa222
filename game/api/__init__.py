"""Flappy Lab from Python. docs/python.md describes it.

Every call blocks, with a progress bar on standard error, and needs no main guard. An agent is a
name, a path, or a policy that one of these functions returned.
"""

from game.api.animation import Animation, watch
from game.api.bellman import Update, explain_update
from game.api.games import RecordedGame, read_games
from game.api.grading import Gradebook, Grades, grade, write_exercises
from game.api.measurement import evaluate, is_perfect_play_possible, reproduce, tournament, verify
from game.api.plotting import plot
from game.api.policies import ValueUnits, create_policy, get_value_units, load_agent, make_env
from game.api.ranking import CourseTable, Ranking, Reproduction
from game.api.recording import Recording, record
from game.api.reports import Evaluation, Verification
from game.api.run_logger import RunLogger
from game.api.studies import StudyReport, study
from game.api.training import train
from game.api.transitions import read_transitions
from game.errors import FlappyLabError
from game.lab.policies.policy_file import PolicyError
from saves.files import StorageError

__all__ = [
    "Animation",
    "CourseTable",
    "Evaluation",
    "FlappyLabError",
    "Gradebook",
    "Grades",
    "PolicyError",
    "Ranking",
    "RecordedGame",
    "Recording",
    "Reproduction",
    "RunLogger",
    "StorageError",
    "StudyReport",
    "Update",
    "ValueUnits",
    "Verification",
    "create_policy",
    "evaluate",
    "explain_update",
    "get_value_units",
    "grade",
    "is_perfect_play_possible",
    "load_agent",
    "make_env",
    "plot",
    "read_games",
    "read_transitions",
    "record",
    "reproduce",
    "study",
    "tournament",
    "train",
    "verify",
    "watch",
    "write_exercises",
]
