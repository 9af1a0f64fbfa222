"""The colors and the vegetation of each landscape."""

from dataclasses import dataclass

_FIR = "M0 -22L6 -11H3.5L9 -2H1.5V4H-1.5V-2H-9L-3.5 -11H-6Z"
_OAK = "M-1.5 4V-5A6 6 0 0 1 -7 -15A7.5 7.5 0 0 1 7 -15A6 6 0 0 1 1.5 -5V4Z"
_CACTUS = "M-2 4V-6H-8V-15H-5V-9H-2V-19Q0 -23 2 -19V-12H5V-17H8V-9H2V4Z"
_DEAD_TREE = "M-2 4L-1 -7L-8 -15L-1 -11L0 -22L1.5 -10L8 -17L2 -6V4Z"
_CRYSTAL = "M-4 4L-10 -8L-4 -5L-3 -15L0 -20L3 -15L4 -3L9 -10L6 4Z"


@dataclass(frozen=True)
class SceneryPalette:
    name: str
    sky: tuple[str, str, str]
    cloud: str
    rock: tuple[str, str, str]  # lit side, shaded side, snow
    hills: tuple[str, str]
    tree: str
    grass: tuple[str, str]
    soil: tuple[str, str]
    star_count: int = 0
    disc: str = "#fff7cf"  # the sun or the moon
    crater: str = ""  # on the disc
    tree_path: str = _FIR


DAY = SceneryPalette(
    "Meadow",
    sky=("#4aa8ee", "#a3dcf7", "#fff0d2"),
    cloud="#ffffff",
    rock=("#a9bfe6", "#93a9d9", "#f6f9ff"),
    hills=("#a5d9a6", "#7cc68c"),
    tree="#5aae80",
    grass=("#8fd95f", "#5cb24a"),
    soil=("#c98f5a", "#b47a49"),
)
NIGHT = SceneryPalette(
    "Midnight",
    sky=("#0e1440", "#2b2f77", "#8a5a9e"),
    cloud="#4a4c96",
    rock=("#454488", "#383775", "#9d9bd6"),
    hills=("#2c4570", "#233a5e"),
    tree="#1a2d4c",
    grass=("#3f8a68", "#2a6652"),
    soil=("#54405a", "#46344d"),
    star_count=110,
    disc="#f3f0ff",
    crater="#d5d1f0",
)
_AUTUMN = SceneryPalette(
    "Autumn",
    sky=("#5fb4d9", "#cfe6df", "#ffe3a8"),
    cloud="#fffaf0",
    rock=("#c9b3c4", "#b199b3", "#fdf3ec"),
    hills=("#ecc06c", "#dd9c4a"),
    tree="#c9562f",
    grass=("#d9c04f", "#b08f35"),
    soil=("#a8744a", "#925f3b"),
    tree_path=_OAK,
)
_DESERT = SceneryPalette(
    "Desert",
    sky=("#58c2e8", "#fbe9b7", "#ffc98a"),
    cloud="#fff6df",
    rock=("#e69a68", "#c97b52", "#f2b584"),
    hills=("#f5d08a", "#eab968"),
    tree="#4f9a62",
    grass=("#f7dc96", "#e3b866"),
    soil=("#d9a05c", "#c48948"),
    disc="#ffffff",
    tree_path=_CACTUS,
)
_SUNSET = SceneryPalette(
    "Sunset",
    sky=("#51459e", "#e8709a", "#ffc46b"),
    cloud="#ffb5a8",
    rock=("#9a5a9c", "#7d4688", "#ffd0c2"),
    hills=("#6d4480", "#55356c"),
    tree="#3b2754",
    grass=("#8a9a52", "#5f7543"),
    soil=("#84504e", "#6e4044"),
    disc="#ffe9a8",
    tree_path=_OAK,
)
_GLACIER = SceneryPalette(
    "Glacier",
    sky=("#7f9fd1", "#c9def2", "#f4fbff"),
    cloud="#eef5ff",
    rock=("#cfe2f7", "#a9c4e8", "#ffffff"),
    hills=("#ffffff", "#dcebfa"),
    tree="#4f7f96",
    grass=("#ffffff", "#c2dcf2"),
    soil=("#8fb8dc", "#7aa3cc"),
    disc="#ffffff",
)
_VOLCANO = SceneryPalette(
    "Volcano",
    sky=("#1f1020", "#6b1f2a", "#f0662f"),
    cloud="#4d2a33",
    rock=("#42262f", "#2f1a24", "#ff8a3d"),
    hills=("#33202a", "#251720"),
    tree="#120b12",
    grass=("#ff7a2f", "#c23a24"),
    soil=("#33222a", "#7a2c24"),
    disc="#ff9d6b",
    tree_path=_DEAD_TREE,
)
_SPACE = SceneryPalette(
    "Outer space",
    sky=("#03030d", "#120b33", "#3a1a66"),
    cloud="#1d1447",
    rock=("#6f7491", "#545873", "#9a9fbb"),
    hills=("#474a66", "#373952"),
    tree="#b98cff",
    grass=("#b9bdd1", "#8b90ab"),
    soil=("#62667f", "#4d5069"),
    star_count=320,
    disc="#5fb0f5",
    crater="#6fd48c",
    tree_path=_CRYSTAL,
)
# One for each stage of Marathon.
STAGE_PALETTES = (DAY, _AUTUMN, _DESERT, _SUNSET, NIGHT, _GLACIER, _VOLCANO, _SPACE)
