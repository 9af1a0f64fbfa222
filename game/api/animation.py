"""`watch`: one game as a GIF, which a notebook plays inline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from game.api.arguments import (
    PathArgument,
    RulesArgument,
    check_count,
    convert_path,
    convert_variant,
)
from game.api.display import format_html_image, format_html_line
from game.api.policies import AgentArgument, convert_policy, make_env
from game.errors import FlappyLabError
from game.lab.gif import encode_gif
from game.world.rules import TICKS_PER_SECOND, Difficulty, Spacing
from game.world.seeds import MAX_USER_SEED
from saves.files import write_atomically

MAX_SECONDS = 60
_TICKS_PER_FRAME = 2  # the file is held in the notebook, so half of the frames are left out
_FINAL_FRAME_COUNT = 12  # a crash stays visible before the GIF starts again


@dataclass(frozen=True, kw_only=True)
class Animation:
    name: str
    score: int
    crashed: bool
    gif: bytes = field(repr=False)

    def save(self, path: PathArgument) -> None:
        """Write the GIF to a new file."""
        target = convert_path("path", path)
        if target.exists():
            raise FlappyLabError(f"{target} exists already.")
        write_atomically(target, self.gif)

    def __str__(self) -> str:
        ending = "crashes" if self.crashed else "is still flying"
        return f"{self.name} {ending} at a score of {self.score}."

    def _repr_html_(self) -> str:
        return format_html_image(self.gif, "gif", str(self)) + format_html_line(str(self))


def watch(
    agent: AgentArgument,
    seconds: float = 8,
    *,
    difficulty: Difficulty | None = None,
    spacing: Spacing | None = None,
    rules: RulesArgument | None = None,
    seed: int = 0,
    pipes: Sequence[Sequence[int]] = (),
) -> Animation:
    """Play the game `seed` until a crash, or for `seconds`. `pipes` fixes its first pipes."""
    if not (isinstance(seconds, int | float) and 0 < seconds <= MAX_SECONDS):
        raise FlappyLabError(f"seconds is above 0 and at most {MAX_SECONDS}, not {seconds!r:.80}.")
    check_count("seed", seed, MAX_USER_SEED)
    policy = convert_policy(agent)
    variant = convert_variant(policy.rule_set, difficulty, spacing, rules)
    env = make_env(
        policy, difficulty=difficulty, rules=rules, spacing=variant.spacing, render_mode="rgb_array"
    )
    try:
        observation, info = env.reset(options={"game_seed": seed, "pipes": pipes})
    except ValueError as error:
        raise FlappyLabError(f"{error}.") from error
    crashed = False

    def generate_frames() -> Iterator[Any]:
        nonlocal observation, crashed, info
        for tick in range(max(round(seconds * TICKS_PER_SECOND), 1)):
            observation, _, crashed, _, info = env.step(policy.select_action(observation))
            if crashed:
                yield from [env.render()] * _FINAL_FRAME_COUNT
                return
            if tick % _TICKS_PER_FRAME == 0:
                yield env.render()

    gif = encode_gif(generate_frames(), TICKS_PER_SECOND / _TICKS_PER_FRAME)
    return Animation(name=policy.name, score=int(info["score"]), crashed=crashed, gif=gif)
