"""Stand-ins for the training process, for the tests of what Train shows and requests."""

from types import SimpleNamespace

from game.app.core.training_run import TensorFlowPreloader
from game.lab.training.options import TrainingOptions
from game.lab.training.session import TrainingProgress


def disable_preloading(monkeypatch):
    monkeypatch.setattr(TensorFlowPreloader, "ensure_started", lambda _: None)


def record_runs(driver, monkeypatch):
    """Return a list that receives the options of each requested run. None of them starts."""
    requests = []
    monkeypatch.setattr(
        driver.app.training, "start_run", lambda options, job=None: requests.append(options)
    )
    return requests


def create_progress(**changes):
    """By default, 5 minutes of play into a run of 10."""
    fields = {"name": "bird", "state": "running", "step_count": 9000, "total_timesteps": 18_000}
    fields |= {"seconds": 3, "progress": 0.5, "remaining_seconds": 20, "curve": (), "best": None}
    return TrainingProgress(**fields | changes)


def start_stub_run(app, **attributes):
    """Make the agent "bird" appear to train. `attributes` are those of a `BackgroundJob`."""
    job = SimpleNamespace(
        is_running=True, is_paused=False, is_stopping=False, last_value=None, error=""
    )
    vars(job).update(attributes)
    for method in ("start", "poll", "pause", "resume", "stop", "close", "kill"):
        setattr(job, method, lambda *args: None)
    app.training.start_run(TrainingOptions("bird"), job)
    return job
