"""`RunLogger`: the learning curve of a user's own training loop, measured as the trainer's are."""

import time
from pathlib import Path
from typing import SupportsFloat

import msgspec
import numpy as np
from msgspec.structs import replace

from game.api.arguments import RulesArgument, check_count, convert_variant, open_store
from game.api.policies import AgentArgument, convert_policy
from game.errors import FlappyLabError
from game.lab.agent import is_high_resolution
from game.lab.evaluation.rollout import Rollout
from game.lab.training import validation
from game.lab.training.config.resolve import resolve_config
from game.progress import is_in_notebook, print_error
from game.world.envs import assign_spacings
from game.world.rules import Difficulty
from game.world.seeds import VALIDATION_SEED_START
from game.world.simulation import Simulation
from saves.files import move_path
from saves.names import MAX_NAME_LENGTH, validate_name
from saves.outputs import find_unused_name
from saves.run_logs import (
    LOG_SUFFIX,
    MAX_POINT_COUNT,
    LoggedPoint,
    RunLog,
    RunLogStore,
    write_run_log,
)


class RunLogger:
    """Keeps a curve as `name`, for `plot` and Compare. The first call of `log` creates its file."""

    def __init__(
        self,
        name: str,
        *,
        difficulty: Difficulty | None = None,
        rules: RulesArgument | None = None,
        overwrite: bool = False,
    ) -> None:
        """`overwrite` replaces an existing log. Without it, a notebook renames that log."""
        if not isinstance(name, str) or not isinstance(overwrite, bool):
            raise FlappyLabError(f"name is text and overwrite a boolean, not {(name, overwrite)}.")
        store = open_store()
        self.name = validate_name(name)
        self.reference = self.name + LOG_SUFFIX
        self._logs = RunLogStore(store.data_directory)
        self._overwrites = overwrite
        if store.has_agent(self.name):
            raise FlappyLabError(f"An agent is called {self.name!r}. Choose another name.")
        self._check_name()
        variant = convert_variant("general", difficulty, None, rules)
        self._rules = variant.rules
        self._config = resolve_config({})  # the default run's
        self._log = RunLog(
            course=variant.name,
            spacing=self._config.spacing,
            tick_count=self._config.validation.tick_count,
        )
        self._start_seconds = time.monotonic()

    @property
    def path(self) -> Path:
        return self._logs.find_path(self.name) or self._logs.get_path(self.name)

    def log(
        self,
        steps: int,
        policy: AgentArgument,
        *,
        loss: SupportsFloat | None = None,
        epsilon: SupportsFloat | None = None,
    ) -> float:
        """Validate `policy`, save the point at `steps`, and return its pipes per crash.

        Without a crash, that figure is a lower bound. `loss` and `epsilon` are stored as given.
        """
        check_count("steps", steps, 2**62)
        curve = self._log.curve
        if curve and steps <= curve[-1].step_count:
            raise FlappyLabError(
                f"steps={steps} must exceed the last point's, {curve[-1].step_count}."
            )
        if len(curve) == MAX_POINT_COUNT:
            raise FlappyLabError(f"A log has at most {MAX_POINT_COUNT:,} points.")
        try:
            # A tensor of any library has `item`, which needs no `detach`.
            numbers = {
                key: getattr(value, "item", lambda value=value: value)()
                for key, value in (("loss", loss), ("epsilon", epsilon))
            }
            fields = {"steps": int(steps), "seconds": 0, "pipes": 0, "crashes": 0} | numbers
            point = msgspec.convert(fields, LoggedPoint)
        except (ValueError, RuntimeError) as error:
            raise FlappyLabError(f"loss and epsilon must be finite numbers: {error}.") from error
        totals = self._validate_policy(policy)
        point = replace(point, seconds=time.monotonic() - self._start_seconds, **totals._asdict())
        if not curve:
            self._back_up_existing_log()
        self._log = replace(self._log, curve=(*curve, point))
        write_run_log(self.path, self._log)
        return totals.pipes_per_crash

    def _validate_policy(self, agent: AgentArgument) -> validation.ScoreTotals:
        policy = convert_policy(agent)
        is_expensive = is_high_resolution(policy.observation_spec)
        num_envs = validation.HIGH_RESOLUTION_NUM_ENVS if is_expensive else validation.NUM_ENVS
        spacings = assign_spacings(self._config.spacing, num_envs)
        seeds = VALIDATION_SEED_START + np.arange(num_envs)
        rollout = Rollout(policy, Simulation(seeds, self._rules, spacings))
        for _ in rollout.run_episodes(max_ticks=self._log.tick_count):
            pass
        return validation.ScoreTotals(int(rollout.scores.sum()), int(rollout.crashed.sum()))

    def _check_name(self) -> None:
        if self.path.exists() and not (self._overwrites or is_in_notebook()):
            raise FlappyLabError(
                f"A log called {self.name!r} exists already. Choose another name, or pass "
                "overwrite=True."
            )

    def _back_up_existing_log(self) -> None:
        if self.path.exists() and not self._overwrites:
            name = find_unused_name(
                f"{self.name}-old", self._logs.find_path, max_length=MAX_NAME_LENGTH
            )
            move_path(self.path, self._logs.get_path(name))
            print_error(f"The earlier {self.name!r} is kept as {name!r}.")
