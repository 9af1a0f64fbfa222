"""Dialogs, controls and formatters that several features use."""
