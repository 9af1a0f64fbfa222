"""What a user asks of `flappy train`, of `api.train` or of the Train form."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from types import NoneType
from typing import Any

from game.errors import FlappyLabError
from game.lab.training.config.parse import OPTIONS, FieldSettings, parse_settings, read_config
from game.lab.training.dataset import PlayerHistory
from game.world.rule_ranges import RuleMixture
from game.world.rules import CustomRules


class TrainingOptions:
    """`overrides` holds only the settings that were given, by `Field.name`."""

    def __init__(
        self,
        name: str,
        *,
        initial_agent: str | None = None,
        resume: bool = False,
        custom_rules: CustomRules | RuleMixture | None = None,
        config: Path | str | Mapping[str, Any] | None = None,
        set: FieldSettings | None = None,
        offline: Path | str | PlayerHistory | None = None,
        record: Path | str | None = None,
        **options: Any,
    ) -> None:
        """`config` is a TOML file or its content. The other arguments take precedence over it.

        `offline` has the recordings to learn from, and `record` receives the run's experience.
        None means not given. Raises FlappyLabError for an invalid option.
        """
        for unknown in options.keys() - OPTIONS.keys():
            raise FlappyLabError(
                f"{unknown!r} is not one of the options {', '.join(OPTIONS)}. "
                "Pass any other training setting as set={KEY: VALUE}."
            )
        path_types = str, PathLike, NoneType
        for parameter, value, types, description in (
            ("name", name, str, "text"),
            ("resume", resume, (int, NoneType), "True or False"),
            ("config", config, (*path_types, Mapping), "a path or a mapping"),
            ("offline", offline, (*path_types, PlayerHistory), "a path"),
            ("record", record, path_types, "a path"),
        ):
            if not isinstance(value, types):
                raise FlappyLabError(f"{parameter} is {description}, not {value!r:.60}.")
        self.name = name
        self.initial_agent = initial_agent
        self.resume = resume
        self.custom_rules = custom_rules
        self.offline = Path(offline) if isinstance(offline, str | PathLike) else offline
        self.record = None if record is None else Path(record)
        given_options = {key: value for key, value in options.items() if value is not None}
        overrides = parse_settings({} if set is None else set, **given_options)
        file_overrides = read_config(config or {})
        if custom_rules or "difficulty" in overrides:  # either replaces all of the file's rules
            file_overrides = {
                key: value
                for key, value in file_overrides.items()
                if key != "difficulty" and not key.startswith("rules.")
            }
        self.overrides: dict[str, Any] = file_overrides | overrides
        if offline and isinstance(custom_rules, tuple):
            raise FlappyLabError("--offline needs one course, not several --rules or a range.")
        if initial_agent and resume:
            raise FlappyLabError("--from starts a new run, so it cannot go with --resume.")
        if initial_agent and "network" in self.overrides:
            raise FlappyLabError(
                "--from keeps that agent's network, so it cannot go with --network."
            )
