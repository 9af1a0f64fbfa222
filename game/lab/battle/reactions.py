"""What an AI says about the events of a round. It has no effect on how the AI flies."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from game.lab.battle.rounds import LaneEvent
from game.world.recording import Attack

type Mood = Literal["near_miss", "hurt", "gloat", "throw", "win", "loss"]

_DURATION_TICKS: dict[Mood, int] = {"hurt": 50, "gloat": 50, "throw": 60, "near_miss": 20}
_MOODS: tuple[Mood, ...] = ("near_miss", "hurt", "gloat", "throw", "win", "loss")
_DEFAULT_LINES = (
    "Close one.",
    "Error! Error!",
    "Target hit.",
    "Sending!",
    "I win.",
    "Recalculating…",
)
_LINES = {  # by skin, in the order of _MOODS
    "chick": ("Eep!", "Owie!", "Hee hee!", "Catch!", "I won? I won!", "Waaah!"),
    "sparrow": (
        "Oh, a pipe!",
        "Who put that there?",
        "Oops. Sorry!",
        "For you!",
        "Is it over?",
        "I dozed off…",
    ),
    "falcon": (
        "Too easy.",
        "My feathers!",
        "Too slow!",
        "One, two!",
        "As expected.",
        "A lucky gust!",
    ),
    "champion": (
        "Calculated.",
        "Impossible.",
        "Predictable.",
        "Three for you.",
        "Bow, please.",
        "Well flown.",
    ),
    "rival": (
        "Whoa!",
        "I’ll learn that one!",
        "Got you!",
        "Try this!",
        "Practice pays!",
        "Back to practice!",
    ),
}


class Reaction(NamedTuple):
    mood: Mood
    text: str
    age_ticks: int


def get_line(skin: str, mood: Mood) -> str:
    return _LINES.get(skin, _DEFAULT_LINES)[_MOODS.index(mood)]


def find_reaction(
    skin: str,
    tick: int,
    own_events: Sequence[LaneEvent],
    player_events: Sequence[LaneEvent],
    thrown_attacks: Sequence[Attack],
) -> Reaction | None:
    """Return the newest reaction that still lasts at `tick`. A near miss interrupts no other."""
    causes: list[tuple[int, Mood, str]] = [
        (event.tick, "hurt" if event.kind == "hit" else "near_miss", "") for event in own_events
    ]
    causes += [(event.tick, "gloat", "") for event in player_events if event.kind == "hit"]
    for attack in thrown_attacks:
        causes.append(
            (attack.tick, "throw", f"You hate {attack.kind}s!" if attack.is_aimed else "")
        )
    reactions = [
        Reaction(mood, text or get_line(skin, mood), tick - start_tick)
        for start_tick, mood, text in causes
        if tick - start_tick < _DURATION_TICKS[mood]
    ]
    return min(reactions, key=lambda each: (each.mood == "near_miss", each.age_ticks), default=None)
