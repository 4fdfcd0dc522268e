"""Jobs in real worker processes."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest

from engine.analyses.search import pareto_front, run_search
from engine.analyses.thresholds import AnalysisConfig, Learner
from engine.errors import InputError
from engine.study import Searching, Training, _jobs, _requests, load_study
from tests.cases import FEATURES, SEPSIS, analysed, settings, small_search, stored

LONG = small_search(generations=10_000)
SERVER = """
import time
from engine.study import load_study
from tests.study.test_jobs import LONG, Searching
contents = load_study("s").store
contents.jobs.start(Searching(contents.analyses.listings[0].id, LONG))
time.sleep(120)
"""


@pytest.fixture
def subject(ward):
    return stored(analysed(ward[:500]))[1]


def jobs():
    return load_study("s").store.jobs


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def ended(job):
    own = jobs()
    until(lambda: own.get(job.id).state != "running")
    return own.get(job.id)


def workers_of(job):
    worker = until(lambda: [each for each in psutil.Process().children(recursive=True) if job.id in command_of(each)])[
        0
    ]
    return [worker, *worker.children(recursive=True)]


def command_of(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def are_gone(processes):
    return not any(map(command_of, processes))


def test_a_search_shows_its_front_so_far_and_a_cancelled_one_ends(subject):
    own = jobs()
    job = own.start(Searching(subject, LONG))
    assert own.start(job.request).id == job.id
    until(lambda: (so_far := own.result(job)) and so_far.candidates)
    processes = workers_of(job)
    own.cancel(job.id)
    until(lambda: are_gone(processes), 20)
    assert own.get(job.id).state == "cancelled"


def test_a_worker_and_its_helpers_end_with_a_killed_server(subject, request, monkeypatch):
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)
    with subprocess.Popen([sys.executable, "-c", SERVER], cwd=request.config.rootpath) as server:
        try:
            own = jobs()
            (job,) = until(lambda: own.of(Searching, subject))
            until(lambda: own.result(job))
            processes = workers_of(job)
        finally:
            server.kill()
    until(lambda: are_gone(processes), 20)
    assert own.get(job.id).state == "interrupted"


def test_a_crash_shows_as_interrupted_and_the_job_can_be_run_again(subject):
    job = jobs().start(
        Training("ward.csv", AnalysisConfig(SEPSIS, learners=(Learner("logistic"),), features=FEATURES), settings())
    )
    workers_of(job)[0].kill()
    assert ended(job).state == "interrupted"
    again = ended(jobs().start(job.request))
    assert jobs().result(again) == load_study("s").store.analyses.listings[-1].id
    assert jobs().of(Training) == [again]


def test_silent_jobs_are_interrupted_and_running_ones_are_limited_and_deleted_with_their_analysis(subject, monkeypatch):
    monkeypatch.setattr(_jobs, "_launch", lambda *_: None)
    own = jobs()
    for seed in range(_jobs.MOST_AT_ONCE):
        own.start(Searching(subject, small_search(random_state=seed)))
    with pytest.raises(InputError, match="jobs running"):
        own.start(Searching(subject, LONG))
    monkeypatch.setattr(_jobs, "_SILENCE_SECONDS", 0)
    assert {job.state for job in own.of(Searching, subject)} == {"interrupted"}
    load_study("s").store.analyses.delete(subject)
    assert not own.of(Searching, subject)


@contextmanager
def dask_cluster(folder):
    with socket.socket() as perturbations:
        perturbations.bind(("127.0.0.1", 0))
        port = str(perturbations.getsockname()[1])
    dask, local, address = (
        [sys.executable, "-m", "dask"],
        ["--host", "127.0.0.1", "--no-dashboard"],
        f"tcp://127.0.0.1:{port}",
    )
    commands = [
        ["scheduler", "--port", port, "--dashboard-address", "127.0.0.1:0", "--idle-timeout", "120s"],
        [
            "worker",
            address,
            "--no-nanny",
            "--nthreads",
            "1",
            "--dashboard-address",
            "127.0.0.1:0",
            "--death-timeout",
            "60",
        ],
    ]
    processes = [
        subprocess.Popen([*dask, *command, *local], cwd=folder, stderr=subprocess.DEVNULL) for command in commands
    ]
    try:
        yield address
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_dask_cluster_gives_the_same_front(subject, monkeypatch, request):
    def front_of(found):
        return {
            each.name: [own.value for own in each.figures.values()]
            for each in pareto_front(found.candidates, search_config.objectives)
        }

    search_config = small_search(slack=0.2)
    with dask_cluster(request.config.rootpath) as address:
        local = run_search(load_study("s").store.analyses.open(subject), search_config)
        monkeypatch.setenv("WEIGHPOINT_CLUSTER", address)
        job = ended(jobs().start(Searching(subject, search_config)))
    assert (job.state, job.message) == ("done", "")
    assert front_of(jobs().result(job)) == front_of(local) != {}
    monkeypatch.setattr(_requests, "_CLUSTER_WAIT_SECONDS", 0.5)
    with pytest.raises(InputError, match="No Dask scheduler"):
        Searching(subject, search_config).run(load_study("s").store, print)
