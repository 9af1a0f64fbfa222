"""The wall-clock time of `flappy tournament` on 30 different agents that never crash."""

import json
import subprocess
import time

import click

from benchmarks.common import FLAPPY, create_temporary_store
from saves.agent_store import PRETRAINED_DIRECTORY
from saves.checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from saves.names import BEST_FILE_NAME


@click.command(help=__doc__)
@click.option("--agents", "agent_count", default=30)
@click.option("--difficulty", default="general")
def main(agent_count: int, difficulty: str) -> None:
    champion = read_checkpoint(PRETRAINED_DIRECTORY / "champion.safetensors")
    with create_temporary_store() as store:  # which holds no exact figure from an earlier run
        directory = store.data_directory / "class"
        for index in range(1, agent_count + 1):
            # Identical agents would play only once.
            weights = {name: array * (1 + index * 1e-6) for name, array in champion.weights.items()}
            path = directory / f"agent-{index}" / BEST_FILE_NAME
            write_checkpoint(path, Checkpoint(champion.metadata, weights))
        command = [FLAPPY, "tournament", directory, "--difficulty", difficulty, "--json"]
        start_time = time.monotonic()
        output = subprocess.check_output(command)
        seconds = time.monotonic() - start_time
    rows = json.loads(output)
    assert not any(row["error"] or row["identical_to"] for row in rows)
    totals = {key: sum(row[key] or 0 for row in rows) for key in ("exact", "games", "crashes")}
    print(f"{len(rows)} agents in {seconds:.1f} s: {totals}")


if __name__ == "__main__":
    main()
