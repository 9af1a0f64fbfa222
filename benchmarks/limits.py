"""Computes the best attainable pipes per crash on each challenge, and writes `limits.json`."""

from pathlib import Path

import msgspec

from game.lab.analysis.optimal_play import compute_optimal_pipes_per_crash
from game.lab.evaluation.metrics import get_finite
from game.lab.rule_sets import CHALLENGES, format_variant, load_challenge
from game.world.rules import GameVariant
from saves.results import LIMITS_PATH, Limits


def write_limits(path: Path = LIMITS_PATH) -> None:
    limits = {}
    for custom_rules in map(load_challenge, CHALLENGES):
        for spacing in custom_rules.rules.spacings:
            variant = GameVariant(custom_rules, spacing)
            value = compute_optimal_pipes_per_crash(variant.rules, spacing)
            print(f"{format_variant(variant)}: {value}", flush=True)
            limits[variant.key] = get_finite(value)
    path.write_bytes(msgspec.json.format(msgspec.json.encode(Limits(limits))) + b"\n")


if __name__ == "__main__":
    write_limits()
