"""The menu, the settings and the editor of custom rules."""
