"""What Stump it tells the player."""

from typing import NamedTuple

from assets.palette import GOLD, GREEN, TEXT
from game.app.shared.formatting import format_count
from game.app.versus.stump_field import CLOSE_CLEARANCE, NEAR_MISS_CLEARANCE, get_clearance_color
from game.lab.stump.levels import StumpGame
from game.lab.stump.training import is_late_level
from game.lab.stump.traps import TrapEpisode


class Message(NamedTuple):
    heading: str
    detail: str
    color: str = TEXT


def describe_placement(game: StumpGame, episode: TrapEpisode) -> Message:
    """Describe the level, or how near the last pipe came to a crash."""
    level, pipe_count = game.level, len(episode.tops)
    par = len(level.answer)
    if episode.can_step:
        return Message("Here it comes…", "It flies on until it sees where the next pipe goes.")
    if not pipe_count and game.level_number == 1:
        detail = "Drag the pipe, or use Up, Down and Enter. It has never flown, so any will do."
        return Message("You place the pipes. Make it crash!", detail)
    if not pipe_count:
        detail = (
            "Big jumps between gaps are a good start. The same pipes always give the same flight."
        )
        if is_late_level(game.level_number):
            detail = "Its traps are rare now, so hints help. It keeps practising while you think."
        return Message(f"Make it crash: {format_count(par, 'pipe')} can do it", detail)
    if pipe_count <= level.hint_count and tuple(episode.tops) == level.answer[:pipe_count]:
        detail = f"{format_count(par - pipe_count, 'more pipe')} to find, or take another hint."
        return Message("A shortest trap starts like this", detail, GREEN)
    clearance = episode.get_last_clearance()
    pixels = format_count(clearance, "pixel")
    if clearance <= NEAR_MISS_CLEARANCE:
        heading = f"So close! {pixels} to spare" if clearance else "It brushed the pipe!"
        detail = "Undo and try a gap next to that one, or follow it with another."
    elif clearance <= CLOSE_CLEARANCE:
        heading, detail = f"Close: {pixels} to spare", "That troubled it. Keep up the pressure."
    else:
        heading, detail = f"Too easy: {pixels} to spare", "Undo and try another gap, or go on."
    if pipe_count >= par:
        detail = "A longer trap still counts. For par, undo or start again."
    return Message(heading, detail, get_clearance_color(clearance))


def describe_crash(game: StumpGame, pipe_count: int) -> Message:
    level = game.level
    excess_count = pipe_count - len(level.answer)
    heading = f"Stumped with {format_count(pipe_count, 'pipe')}"
    if excess_count > 0:
        detail = "Try for a shorter trap, or let it learn this one."
        return Message(f"{heading}: {excess_count} over par", detail, GOLD)
    if level.hint_count >= pipe_count:
        return Message("That is the answer", "No shorter trap exists. Now let it learn this one.")
    return Message(f"{heading}: par!", "No shorter trap exists. Now let it learn this one.", GOLD)


def describe_lesson_result(game: StumpGame) -> Message:
    if game.is_perfect:
        detail = (
            f"The computer tried every order of these {len(game.variant.rules.gap_tops)} gaps, "
            "however long, and it crashes in none. No trap is left: you taught it. On other "
            "courses it can still crash."
        )
        return Message("Proven perfect", detail, GREEN)
    earlier_count = len(game.traps) - 1
    earlier = f" It also passes your {format_count(earlier_count, 'other trap')}." * bool(
        earlier_count
    )
    return Message("It passes your trap now", f"But it still has a weak spot.{earlier}", GREEN)
