"""The clicks that lead from the menu to each screen and dialog."""

MODES = "Play", "Modes and more"
AGENT_PAGE = "Your AIs", "champion"
SCREEN_PATHS = [
    (),
    ("Play",),
    MODES,
    *[(*MODES, name) for name in ("Marathon", "Daily", "Two players", "Practice", "Birds")],
    (*MODES, "Best scores"),
    ("Play", "Moderate"),
    ("Play", "Moderate", "Custom…"),
    ("History",),
    ("Versus",),
    ("Versus", "Battle"),
    ("Versus", "Battle", "Race"),
    ("Versus", "Battle", "Stump it"),
    ("Versus", "Against Chick", "A friend"),
    ("Versus", "Against Chick"),
    ("Versus", "Against Chick", "Another AI…"),
    ("Watch",),
    ("Watch", "Side by side"),
    ("Watch", "Lab details"),
    ("Watch", "Lab details", "One update"),
    ("Train",),
    ("Train", "It learns from your games"),
    ("Train", "Lab details"),
    ("Your AIs",),
    AGENT_PAGE,
    (*AGENT_PAGE, "Lab details"),
    (*AGENT_PAGE, "More"),
    (*AGENT_PAGE, "More", "Compare"),
    ("Settings",),
]
