"""The desktop UI: main loop, screens, widgets, rendering and audio."""

import os

# pygame prints a banner on import, and standard output is reserved for results.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
