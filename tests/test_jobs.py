import os
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from game.jobs import BackgroundJob, limit_blas_threads
from game.lab.agent import load_agent
from game.lab.analysis.reachability import verify_policy
from game.lab.evaluation.results import evaluate_policy
from game.lab.training.options import TrainingOptions
from game.lab.training.session import train
from game.world.rules import GameVariant
from tests.helpers import ThresholdPolicy, create_training_job, train_until_step

TABLE_OPTIONS = TrainingOptions("bird", algorithm="q-table", seed=1)


@pytest.fixture
def job():
    with closing(BackgroundJob()) as job:
        yield job


def wait_until(job, condition):
    for _ in range(3000):
        job.poll()
        if condition():
            return
        time.sleep(0.02)
    raise AssertionError("the condition is still false after the timeout")


def get_thread_counts():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def exhaust_memory():
    yield bytearray(2**60)


def test_pause_resume_and_stop(store, job):
    job.start(train, store, TABLE_OPTIONS)
    wait_until(job, lambda: job.last_value)
    job.pause()
    process = psutil.Process(job._process.pid)
    if sys.platform != "win32":  # there, a blocked process has the status "running"
        wait_until(job, lambda: process.status() == psutil.STATUS_SLEEPING)
    wait_until(job, lambda: process.cpu_percent(0.3) == 0)
    paused_step_count = job.last_value.step_count
    job.resume()
    wait_until(job, lambda: job.last_value.step_count > paused_step_count + 20_000)
    job.close()
    assert (job.is_running, job.error, job.last_value.state) == (False, "", "stopped")
    latest = load_agent(store, "bird:latest").metadata
    assert latest.step_count == latest.curve[-1].step_count == job.last_value.step_count


def test_a_user_error_reaches_the_parent_as_its_message(store, job):
    job.start(train, store, TrainingOptions("ddqn-general"))
    wait_until(job, lambda: not job.is_running)
    assert job.error.startswith("An agent called 'ddqn-general' exists already")


def test_running_out_of_memory_reaches_the_parent_as_one_line(job):
    job.start(exhaust_memory)
    wait_until(job, lambda: not job.is_running)
    assert job.error.startswith("Out of memory")


def test_a_killed_job_is_reported_and_holds_no_lock(store, job):
    job.start(train, store, TABLE_OPTIONS)
    wait_until(job, lambda: job.last_value)
    job._process.kill()
    wait_until(job, lambda: not job.is_running)
    assert "died" in job.error
    assert train_until_step(store, 1, "bird", resume=True).best


def test_a_job_saves_and_exits_when_its_parent_is_killed(store):
    script = (
        "import time\n"
        "from game.jobs import BackgroundJob\n"
        "from game.lab.training.options import TrainingOptions\n"
        "from game.lab.training.session import train\n"
        "from saves.agent_store import AgentStore\n"
        "from saves.files import get_data_directory\n"
        "options = TrainingOptions('bird', algorithm='q-table', seed=1)\n"
        "job = BackgroundJob().start(train, AgentStore(get_data_directory()), options)\n"
        "while not (job.last_value and job.last_value.step_count > 1000):\n"
        "    time.sleep(0.02)\n"
        "    job.poll()\n"
        "print(job.last_value.step_count, flush=True)\n"
        "time.sleep(100)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        step_count = int(parent.stdout.readline())
        children = psutil.Process(parent.pid).children()
        parent.kill()
        parent.stdout.read()  # the pipe closes when the last child has exited
    assert children
    latest = load_agent(store, "bird:latest").metadata
    assert latest.curve[-1].step_count == latest.step_count >= step_count


def test_a_job_has_one_blas_thread_while_it_runs_and_while_it_closes():
    @limit_blas_threads
    def report_thread_counts():
        try:
            yield get_thread_counts()
        except GeneratorExit:
            return get_thread_counts()

    with threadpool_limits(2):
        job = report_thread_counts()
        assert set(next(job)) <= {1}
        assert set(job.close()) <= {1}


@pytest.mark.parametrize(
    "create_job",
    [
        lambda store: evaluate_policy(ThresholdPolicy(), GameVariant("easy")),
        lambda store: verify_policy(ThresholdPolicy(), GameVariant("easy")),
        lambda store: create_training_job(store, "bird"),
    ],
    ids=["evaluate", "verify", "train"],
)
def test_library_calls_leave_process_state_unchanged_while_the_caller_runs(
    store, short_training, create_job
):
    with threadpool_limits(2):
        expected = get_thread_counts(), dict(os.environ)
        with closing(create_job(store)) as job:
            for _ in range(3):
                next(job)
                assert (get_thread_counts(), dict(os.environ)) == expected
        assert (get_thread_counts(), dict(os.environ)) == expected
