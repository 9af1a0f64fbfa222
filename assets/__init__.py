"""Procedural graphics, sounds and the widget theme."""
