from saves.scores import MatchRecord, PlayerScores


def test_each_variant_keeps_its_best_score():
    scores = PlayerScores()
    for variant_key, score in (("hard/wide", 9), ("hard/wide", 4), ("easy/wide", 2)):
        scores.add_score(variant_key, score)
    assert scores.best == {"hard/wide": 9, "easy/wide": 2}


def test_matches_are_counted_by_outcome():
    scores = PlayerScores()
    for outcome in ("win", "loss", "loss", "draw", "loss", "win"):
        scores.add_match("hard/wide", "opponent", outcome)
    assert scores.get_record("hard/wide", "opponent") == MatchRecord(wins=2, draws=1, losses=3)
    assert scores.get_record("hard/standard", "opponent") == MatchRecord()
