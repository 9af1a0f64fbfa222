"""`encode_csv` is in `saves.outputs`."""

from saves.outputs import encode_csv

__all__ = ["encode_csv"]
