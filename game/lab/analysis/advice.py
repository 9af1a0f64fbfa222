"""The coach's words: advice on one mistake, and the habit behind the recent crashes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from game.errors import FlappyLabError
from game.lab.analysis.crash_analysis import (
    CrashAnalysis,
    Mistake,
    MistakeKind,
    Situation,
    run_crash_analysis,
)
from game.lab.recordings import RecordingStore, read_longest_recording
from game.world.episode import Episode
from game.world.rules import TICKS_PER_SECOND

RECENT_CRASH_COUNT = 10
MIN_HABIT_CRASH_COUNT = 3
_MAX_RECORDING_COUNT = 3 * RECENT_CRASH_COUNT
# One person at full speed.
_HABIT_MODES = ("classic", "marathon", "daily", "versus", "ghost")

_HEADLINES: dict[MistakeKind, str] = {
    "early": "You flapped too early",
    "extra": "One flap too many",
    "late": "You flapped too late",
    "missing": "You did not flap in time",
}
_HABITS: dict[MistakeKind, str] = {
    "early": "flapping too early",
    "extra": "one flap too many",
    "late": "flapping too late",
    "missing": "flapping too late",
}
_SITUATIONS: dict[Situation, str] = {
    "ceiling": " near the ceiling",
    "ground": " near the ground",
    "drop": " before a drop",
    "climb": " before a climb",
    "level": "",
}
_EARLY_TIPS: dict[Situation, str] = {
    "ceiling": "The ceiling ends a game too. Let the bird fall away from it before you flap.",
    "drop": "When the next gap is lower, let the bird fall to its lower lip before you flap.",
}
_LATE_TIPS: dict[Situation, str] = {
    "ground": "Keep a steady beat, even with no pipe near.",
    "climb": "When the next gap is higher, start climbing at once, with quick flaps.",
    "drop": "The gap was lower, but not that low. Flap before the bird reaches its lower lip.",
}
_DEFAULT_TIPS: dict[MistakeKind, str] = {
    "early": "Watch the lower lip of the gap, and let the bird sink close to it before you flap.",
    "extra": "The bird was still rising. Let each flap finish, and flap again as it falls.",
    "late": "Flap while there is still some air between the bird and the lower lip.",
    "missing": "Flap while there is still some air between the bird and the lower lip.",
}
_GUST_TIP = "Nobody can foresee a gust. Leave some room {} the bird, to survive more of them."
_DISTURBANCE_ADVICE = {
    "gust_up": ("A gust pushed you up.", _GUST_TIP.format("above")),
    "gust_down": ("A gust pushed you down.", _GUST_TIP.format("below")),
    "lost_flap": (
        "The ice froze your flap.",
        "Nobody can foresee that. Flap a little early, so that there is time to flap again.",
    ),
    "repeated_flap": (
        "The ice repeated your flap.",
        "Nobody can foresee that. A double flap lifts you higher, so leave room above the bird.",
    ),
}


class Advice(NamedTuple):
    headline: str
    tip: str


def explain_crash(analysis: CrashAnalysis) -> Advice:
    if analysis.disturbance:
        return Advice(*_DISTURBANCE_ADVICE[analysis.disturbance])
    return create_advice(analysis.mistake, analysis.has_chance)


def create_advice(mistake: Mistake | None, has_chance: bool = False) -> Advice:
    if mistake is None:
        return Advice(
            "You could not have avoided this crash.",
            "That was not your fault: the gap was out of reach before it came into view.",
        )
    kind, situation, error_ticks = mistake
    is_early = kind in ("early", "extra")
    tip = (_EARLY_TIPS if is_early else _LATE_TIPS).get(situation, _DEFAULT_TIPS[kind])
    if error_ticks and kind != "extra":
        time = "A split second" if error_ticks < 3 else f"{error_ticks / TICKS_PER_SECOND:.1f} s"
        verb = "could" if has_chance else "would"
        tip += f" {time} {'later' if is_early else 'sooner'} {verb} have worked."
    return Advice(f"{_HEADLINES[kind]}{_SITUATIONS[situation]}.", tip)


def describe_habit(mistakes: Sequence[Mistake]) -> str:
    """Name the most specific cause that more than half of `mistakes` share."""
    if len(mistakes) < MIN_HABIT_CRASH_COUNT:
        return f"After {MIN_HABIT_CRASH_COUNT} crashes, the coach looks for a habit in them."
    specific = Counter(_HABITS[each.kind] + _SITUATIONS[each.situation] for each in mistakes)
    general = Counter(_HABITS[each.kind] for each in mistakes)
    for counts in (specific, general):
        ((habit, count),) = counts.most_common(1)
        if 2 * count > len(mistakes):
            return f"Your habit is {habit}: {count} of your last {len(mistakes)} crashes."
    return f"No one habit stands out. {count} of your last {len(mistakes)} came from {habit}."


def collect_recent_mistakes(store: RecordingStore) -> Iterator[list[Mistake]]:
    """Yield the growing list of the player's latest avoidable crashes, in short steps."""
    mistakes: list[Mistake] = []
    entries = [
        entry
        for entry in store.list_entries()
        if entry.mode in _HABIT_MODES and not entry.is_received
    ]
    yield mistakes
    for entry in entries[:_MAX_RECORDING_COUNT]:
        try:
            recording = read_longest_recording(entry.path)
        except FlappyLabError:  # History reports a damaged file when it is opened
            continue
        episode = Episode(recording.spec, is_scalar=True)
        for analysis in run_crash_analysis(episode, recording.actions):
            if analysis and analysis.mistake:
                mistakes.append(analysis.mistake)
            yield mistakes
        if len(mistakes) == RECENT_CRASH_COUNT:
            return
