"""Runs every speed benchmark, one after the other. It takes over an hour on a quiet machine.

The window's needs a display.
"""

import subprocess
import sys

NAMES = "skill proof custom_rules offline rival snapshots throughput tournament peers window"
for name in NAMES.split():
    print(f"\n## {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
