"""Color constants. Widget colors are in theme.json."""

BACKGROUND, PANEL, INSET, BORDER = "#141b2d", "#1f2942", "#111727", "#34426a"
TEXT, MUTED, DARK = "#f5f3ea", "#a5b1cf", "#1b2138"
GOLD, BLUE, PINK, GREEN, RED = "#ffc93c", "#62c4ff", "#ff8fc0", "#6fe0a6", "#ff7d6e"
ENTRY_BORDER, SELECTION = "#4a5c92", "#42589a"
OVERLAY = "#0c142cdc"  # translucent; dims inactive areas
