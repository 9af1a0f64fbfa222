"""Game-independent drawing, widgets and input."""
