"""A recorded episode, and its file format. It holds no frames: the simulation is deterministic.

A file is JSON, with one bit for each action. Nothing is compressed, so the size of a file bounds
the memory and the time that it takes to read.

A race is the player's episode, with the opponent's inside it. Both are stored as a `_StoredLane`,
so a field that can differ between the two birds belongs there. A battle is its first round,
with the later ones inside it. Its lanes follow the rules of `game.lab.battle.rounds`.
"""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, Literal, get_args

import msgspec
import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from game.world.episode import Episode, EpisodeSpec, Stage
from game.world.modes import MARATHON_STAGES, MARATHON_VARIANT
from game.world.outcomes import (
    MAX_ROUND_COUNT,
    EpisodeResult,
    Outcome,
    decide_battle,
    decide_outcome,
    decide_round,
)
from game.world.rule_validation import parse_rules
from game.world.rules import (
    DIFFICULTY_RULES,
    TICKS_PER_SECOND,
    CustomRules,
    Difficulty,
    GameRules,
    GameVariant,
    Spacing,
)
from game.world.simulation import convert_to_gaps

FORMAT = 2  # format 1 has no `skin`, `opponent`, `outcome` or battles
MAX_FILE_BYTES = 16 * 2**20
MAX_EPISODE_COUNT = 20_000
MAX_TICKS = 3 * 3600 * TICKS_PER_SECOND  # of one episode
MAX_ROUND_TICKS = 300 * TICKS_PER_SECOND  # pressure ends every round sooner
MAX_ROUND_PIPES = 1000
MAX_FIXED_PIPES = 10_000  # of one episode's `pipe_sequence`
MAX_DISTINCT_RULES = 16  # in one file, because the validation of each is a search
_MAX_NAME_LENGTH = 255
# Windows cannot convert a time outside this range to a local time.
_MIN_DATE, _MAX_DATE = datetime(1970, 1, 3, tzinfo=UTC), datetime(3000, 1, 1, tzinfo=UTC)
_BUILT_IN_RULES = {
    *DIFFICULTY_RULES.values(),
    *(stage.rules for stage in MARATHON_STAGES),
    MARATHON_VARIANT.rules,
}

# "ghost" is a race against a recording. "agent" was not played by a person. "duelbattle" is a
# battle between two people.
Mode = Literal[
    "classic",
    "marathon",
    "daily",
    "duel",
    "versus",
    "ghost",
    "practice",
    "agent",
    "battle",
    "duelbattle",
]
BATTLE_MODES: tuple[Mode, ...] = ("battle", "duelbattle")
TWO_PLAYER_MODES: tuple[Mode, ...] = ("duel", "duelbattle")
AttackKind = Literal["drop", "climb", "squeeze"]
ATTACK_KINDS: tuple[AttackKind, ...] = get_args(AttackKind)
Name = Annotated[str, Meta(max_length=_MAX_NAME_LENGTH)]


def _get_current_time() -> datetime:
    return datetime.now(UTC)


class Attack(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """After `tick` steps, the pipe at `pipe_index` of the target's lane gets this gap."""

    tick: Annotated[int, Meta(ge=1, le=MAX_ROUND_TICKS)]
    pipe_index: Annotated[int, Meta(ge=0, lt=MAX_ROUND_PIPES)]
    gap_top: int
    gap_size: int
    kind: AttackKind
    is_aimed: bool = False  # at a weakness that the target's recorded games show

    @property
    def gap(self) -> tuple[int, int]:
        return self.gap_top, self.gap_size


class EpisodeRecording(msgspec.Struct, frozen=True):
    """`score` and `crashed` are only a file's claims until `recompute_result` has replaced them."""

    spec: EpisodeSpec
    actions: bytes  # NOOP or FLAP for each tick
    score: int
    crashed: bool  # False if the player left, or a cap ended the episode
    mode: Mode = "agent"
    player: str = ""  # the name of the agent or the person, if known
    date: datetime = msgspec.field(default_factory=_get_current_time)
    skin: str = ""  # of the bird, if known
    opponent: EpisodeRecording | None = None  # set it with `add_opponent`
    attacks: tuple[Attack, ...] = ()  # that this lane received
    later_rounds: tuple[EpisodeRecording, ...] = ()  # set them with `join_rounds`

    @property
    def is_battle(self) -> bool:
        """Its actions are no ordinary episode: a bird survives hits, and pipes are replaced."""
        return self.mode in BATTLE_MODES

    @property
    def rounds(self) -> list[EpisodeRecording]:
        """Empty, unless it is a battle."""
        return [replace(self, later_rounds=()), *self.later_rounds] if self.is_battle else []

    @property
    def round_outcomes(self) -> list[Outcome | None]:
        return [
            decide_round(each.crashed, each.opponent.crashed)
            for each in self.rounds
            if each.opponent
        ]

    @property
    def total_score(self) -> int:
        return self.score + sum(each.score for each in self.later_rounds)

    @property
    def total_tick_count(self) -> int:
        return len(self.actions) + sum(len(each.actions) for each in self.later_rounds)

    @property
    def result(self) -> EpisodeResult:
        return EpisodeResult(self.score, len(self.actions), self.crashed)

    @property
    def main_lane(self) -> EpisodeRecording:
        """The bird that a replay follows and that becomes a ghost: the winner, in a duel."""
        is_lost_duel = self.mode == "duel" and self.outcome == "loss"
        return self.opponent if self.opponent and is_lost_duel else self

    @property
    def outcome(self) -> Outcome | None:
        """None without an opponent, and for a race or a battle that was not decided."""
        if self.is_battle:
            return decide_battle(self.round_outcomes)
        opponent = self.opponent
        return decide_outcome(self.mode, self.result, opponent.result) if opponent else None


def record_episode(
    episode: Episode, mode: Mode, player: str = "", skin: str = ""
) -> EpisodeRecording:
    """Return the recording of `episode`, or of its first MAX_TICKS."""
    actions = bytes(episode.actions[:MAX_TICKS])
    recording = EpisodeRecording(
        episode.spec, actions, episode.score, episode.crashed, mode, player, skin=skin
    )
    return recording if episode.tick_count <= MAX_TICKS else recompute_result(recording)


def add_opponent(recording: EpisodeRecording, opponent: EpisodeRecording) -> EpisodeRecording:
    """Return the race of two recordings of one spec. An `opponent` without actions is omitted."""
    opponent = replace(opponent, mode=recording.mode, date=recording.date, opponent=None)
    return replace(recording, opponent=opponent if opponent.actions else None)


def join_rounds(rounds: Sequence[EpisodeRecording]) -> EpisodeRecording:
    """Return the battle of `rounds`, which share a variant, a date and their players."""
    return replace(rounds[0], later_rounds=tuple(rounds[1:]))


def replay_recording(recording: EpisodeRecording, is_scalar: bool = True) -> Iterator[Episode]:
    """Yield one `Episode` object: at the start, and after each tick up to the first crash."""
    episode = Episode(recording.spec, is_scalar)
    yield episode
    for action in recording.actions:
        episode.step(action)
        yield episode
        if episode.crashed:
            return


def recompute_result(recording: EpisodeRecording) -> EpisodeRecording:
    """Return `recording` with the simulated results, and without any actions after a crash."""
    *_, episode = replay_recording(recording)
    opponent = recording.opponent and recompute_result(recording.opponent)
    return replace(apply_result(recording, episode), opponent=opponent)


def apply_result(recording: EpisodeRecording, episode: Episode) -> EpisodeRecording:
    """Return `recording` with the result of `episode`, which has replayed it."""
    return replace(
        recording, actions=bytes(episode.actions), score=episode.score, crashed=episode.crashed
    )


class _StoredStage(msgspec.Struct, forbid_unknown_fields=True):
    rules: GameRules
    pipe_count: Annotated[int, Meta(ge=1, le=1000)]


class _StoredLane(msgspec.Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """One bird's part of an episode."""

    player: Name = ""
    skin: Name = ""
    score: Annotated[int, Meta(ge=0, le=MAX_TICKS)]
    crashed: bool
    tick_count: Annotated[int, Meta(ge=1, le=MAX_TICKS)]
    actions: bytes  # the first tick is the highest bit of the first byte
    attacks: Annotated[tuple[Attack, ...], Meta(max_length=MAX_ROUND_PIPES)] = ()


class _StoredRound(_StoredLane, kw_only=True):
    """Both birds on one sequence of pipes."""

    seed: Annotated[int, Meta(ge=0)]
    pipes: Annotated[tuple[tuple[int, ...], ...], Meta(max_length=MAX_FIXED_PIPES)] = ()
    opponent: _StoredLane | None = None


class _StoredEpisode(_StoredRound, kw_only=True):
    date: Annotated[datetime, Meta(tz=True)]
    mode: Mode
    rules: Difficulty | CustomRules
    spacing: Spacing
    stages: Annotated[tuple[_StoredStage, ...], Meta(max_length=MAX_DISTINCT_RULES)] = ()
    later_rounds: Annotated[tuple[_StoredRound, ...], Meta(max_length=MAX_ROUND_COUNT - 1)] = ()
    outcome: Outcome | None = None  # for other programs: this one derives it from the lanes


class _Header(msgspec.Struct):
    format: Annotated[int, Meta(ge=1)]


class _StoredFile(_Header, forbid_unknown_fields=True):
    episodes: Annotated[list[_StoredEpisode], Meta(min_length=1, max_length=MAX_EPISODE_COUNT)]


def encode_recordings(recordings: Sequence[EpisodeRecording]) -> bytes:
    """Raises ValueError for what `decode_recordings` would refuse as too large."""
    data = msgspec.json.encode(_StoredFile(FORMAT, list(map(_encode_episode, recordings))))
    _decode_file(data)
    return data + b"\n"


def decode_recordings(data: bytes) -> list[EpisodeRecording]:
    """Raises ValueError, with the cause, for anything but a valid file within the limits."""
    episodes = _decode_file(data).episodes
    all_rules = {stage.rules for stored in episodes for stage in stored.stages}
    all_rules |= {GameVariant(stored.rules).rules for stored in episodes}
    if len(all_rules) > MAX_DISTINCT_RULES:
        raise ValueError(f"it has more than {MAX_DISTINCT_RULES} different rules")
    for rules in all_rules - _BUILT_IN_RULES:
        _validate_rules(rules)
    rounds = [each for stored in episodes for each in (stored, *stored.later_rounds)]
    lanes = [lane for each in rounds for lane in (each, each.opponent) if lane]
    pipes = {pipe for each in rounds for pipe in each.pipes}
    convert_to_gaps(list(pipes | {attack.gap for lane in lanes for attack in lane.attacks}))
    return list(map(_decode_episode, episodes))


def _decode_file(data: bytes) -> _StoredFile:
    if len(data) >= MAX_FILE_BYTES:
        raise ValueError(f"a recording must be smaller than {MAX_FILE_BYTES // 2**20} MB")
    try:
        text = data.decode(json.detect_encoding(data))
        if msgspec.json.decode(text, type=_Header).format > FORMAT:
            raise ValueError("it is from a newer Flappy Lab")
        return msgspec.json.decode(text, type=_StoredFile)
    except msgspec.ValidationError as error:
        raise ValueError(f"it is not a valid recording ({error!s:.200})") from error
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ValueError("it is damaged, or not a recording") from error


@lru_cache(maxsize=64)
def _validate_rules(rules: GameRules) -> None:
    parse_rules(msgspec.structs.asdict(rules))


def _encode_lane(recording: EpisodeRecording) -> _StoredLane:
    return _StoredLane(
        player=recording.player,
        skin=recording.skin,
        score=recording.score,
        crashed=recording.crashed,
        tick_count=len(recording.actions),
        actions=np.packbits(np.frombuffer(recording.actions, np.uint8)).tobytes(),
        attacks=recording.attacks,
    )


def _encode_round(recording: EpisodeRecording) -> _StoredRound:
    return _StoredRound(
        **msgspec.structs.asdict(_encode_lane(recording)),
        seed=recording.spec.seed,
        pipes=recording.spec.pipe_sequence,
        opponent=_encode_lane(recording.opponent) if recording.opponent else None,
    )


def _encode_episode(recording: EpisodeRecording) -> _StoredEpisode:
    spec = recording.spec
    return _StoredEpisode(
        **msgspec.structs.asdict(_encode_round(recording)),
        date=recording.date,
        mode=recording.mode,
        rules=spec.variant.rule_set,
        spacing=spec.variant.spacing,
        stages=tuple(_StoredStage(*stage) for stage in spec.stages),
        later_rounds=tuple(map(_encode_round, recording.later_rounds)),
        outcome=recording.outcome,
    )


def _decode_episode(stored: _StoredEpisode) -> EpisodeRecording:
    if not _MIN_DATE <= stored.date < _MAX_DATE:
        raise ValueError(f"its date is in the year {stored.date.year}")
    if len(GameVariant(stored.rules).name) > _MAX_NAME_LENGTH:
        raise ValueError(f"the name of its rules has more than {_MAX_NAME_LENGTH} characters")
    return join_rounds([_decode_round(each, stored) for each in (stored, *stored.later_rounds)])


def _decode_round(stored: _StoredRound, episode: _StoredEpisode) -> EpisodeRecording:
    if stored.seed >= 2**64:
        raise ValueError("its seed has more than 64 bits")
    opponent = stored.opponent
    if episode.mode not in BATTLE_MODES:
        if episode.later_rounds or stored.attacks or (opponent and opponent.attacks):
            raise ValueError(f"it has rounds or attacks, and its mode is {episode.mode}")
    elif episode.stages or not opponent or opponent.tick_count != stored.tick_count:
        raise ValueError("a battle's round needs two lanes of one tick_count, and no stages")
    elif stored.tick_count > MAX_ROUND_TICKS or len(stored.pipes) > MAX_ROUND_PIPES:
        raise ValueError(
            f"a round has at most {MAX_ROUND_TICKS:,} ticks and {MAX_ROUND_PIPES:,} pipes"
        )
    stages = tuple(Stage(stage.rules, stage.pipe_count) for stage in episode.stages)
    variant = GameVariant(episode.rules, episode.spacing)
    spec = EpisodeSpec(variant, stored.seed, stored.pipes, stages)
    recording = _decode_lane(stored, episode, spec)
    return add_opponent(recording, _decode_lane(opponent, episode, spec)) if opponent else recording


def _decode_lane(lane: _StoredLane, episode: _StoredEpisode, spec: EpisodeSpec) -> EpisodeRecording:
    if len(lane.actions) != (lane.tick_count + 7) // 8:
        raise ValueError(f"its actions do not match its tick_count of {lane.tick_count:,}")
    actions = np.unpackbits(np.frombuffer(lane.actions, np.uint8), count=lane.tick_count).tobytes()
    details = episode.mode, lane.player, episode.date, lane.skin
    return EpisodeRecording(spec, actions, lane.score, lane.crashed, *details, attacks=lane.attacks)
