"""Ranks many agents on the same pipes."""
