from msgspec.structs import asdict

from game.lab.study.config import StudyConfig


def get_trials_by_condition(difficulty):
    trials = StudyConfig(difficulties=(difficulty,), seed_count=1).list_trials()
    return {trial.condition: trial for trial in trials}


def test_the_default_study_has_enough_seeds_for_intervals_and_is_ordered_by_seed():
    trials = StudyConfig().list_trials()
    seeds = [trial.seed for trial in trials]
    assert seeds == sorted(seeds)
    assert len(set(seeds)) >= 3
    assert len({trial.name for trial in trials}) == len(trials)


def test_a_repeated_level_adds_no_trial():
    config = StudyConfig(("ddqn", "ddqn"), ("linear",), ("hard", "hard"), seed_count=2)
    assert len(config.list_trials()) == 2


def test_only_the_thesiss_own_conditions_count_as_its_agents():
    for difficulty, expected in [
        ("hard", {"dqn, linear, no target", "ddqn, sinusoidal"}),
        ("general", {"dqn, linear, no target, from easy", "ddqn, sinusoidal"}),
    ]:
        trials = get_trials_by_condition(difficulty)
        assert {name for name, trial in trials.items() if trial.is_thesis_agent} == expected


def test_conditions_that_differ_in_one_factor_have_otherwise_equal_configurations():
    trials = get_trials_by_condition("general")
    baseline = trials["dqn, linear"].resolve_config()

    def find_differences(condition):
        config = trials[condition].resolve_config()
        fields = asdict(config) | asdict(config.learner)
        baseline_fields = asdict(baseline) | asdict(baseline.learner)
        del fields["learner"]
        return {name: value for name, value in fields.items() if value != baseline_fields[name]}

    assert baseline.spacing == "standard"
    assert find_differences("ddqn, linear") == {"algorithm": "ddqn"}
    assert find_differences("dqn, sinusoidal") == {"epsilon_schedule": "sinusoidal"}
    assert find_differences("dqn, linear, no target") == {"tau": 1}
    assert baseline.learner.target_update_period == 1


def test_pretraining_counts_toward_the_total_timesteps():
    trial = get_trials_by_condition("general")["dqn, linear, no target, from easy"]
    remaining_steps = trial.resolve_config().learner.total_timesteps
    assert 0 < trial.pretraining_steps == trial.total_timesteps - remaining_steps
