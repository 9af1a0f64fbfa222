import math

from game import api

FALLING_POLICY = api.create_policy(
    lambda rows: [0] * len(rows), observation="scaled_features", batched=True, name="falls"
)


def test_every_report_on_a_challenge_shows_its_limit():
    options = {"rules": "Ice", "progress": False}
    evaluation = api.evaluate(FALLING_POLICY, games=2, **options)
    verification = api.verify(FALLING_POLICY, **options)
    ranking = api.tournament(FALLING_POLICY, games=2, budget=0, **options)
    for report in (evaluation, verification, ranking):
        assert report.limit == 570.823
        assert "best possible player averages 571 pipes" in str(report)
    for values in (evaluation.to_json(), verification.to_json(), *ranking.to_json()):
        assert values["limit"] == 570.823


def test_a_limit_of_no_crash_differs_from_no_limit():
    needle, hard = (
        api.verify(FALLING_POLICY, progress=False, **options)
        for options in ({"rules": "Needle"}, {"difficulty": "hard"})
    )
    assert needle.limit == math.inf and needle.to_json()["limit"] is None
    assert hard.limit is None and "limit" not in hard.to_json()
