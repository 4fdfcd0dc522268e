"""Writers that race, and writers that die."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine.study import create_study, load_study

pytestmark = pytest.mark.databases("sqlite", "postgresql")

WRITER = """
from engine.study import load_study
elicitation = load_study("s").elicitation("e")
while True:
    number = len(elicitation.answers)
    elicitation.tell(f"flat {number % 15}", f"flat {15 + number // 15 % 15}", "first", key=str(number))
    print(number + 1, flush=True)
"""


def test_racing_writers_lose_nothing_and_a_shared_key_counts_once(flats):
    create_study("s").start_elicitation("e", flats)

    def write(writer):
        elicitation = load_study("s").elicitation("e")
        for other in range(10, 25):
            elicitation.tell(f"flat {writer}", f"flat {other}", "first")
            elicitation.tell("flat 29", f"flat {other}", "first", key=f"shared {other}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    answers = load_study("s").elicitation("e").answers
    assert len(answers) == 5 * 15
    assert not answers.duplicated().any()


def test_a_new_database_can_be_opened_by_several_at_once():
    with ThreadPoolExecutor(4) as pool:
        assert [study.name for study in pool.map(create_study, "abcd")] == list("abcd")


def test_a_killed_writer_leaves_every_acknowledged_answer_exactly_once(flats, request):
    create_study("s").start_elicitation("e", flats)
    for kill in range(3):
        with subprocess.Popen(
            [sys.executable, "-c", WRITER], stdout=subprocess.PIPE, cwd=request.config.rootpath
        ) as writer:
            lines = [writer.stdout.readline() for _ in range(3)]
            time.sleep(0.0025 * kill)
            writer.kill()
            acknowledged = int([*lines, *writer.stdout][-1])
        answers = load_study("s").elicitation("e").answers
        assert len(answers) in (acknowledged, acknowledged + 1)
        assert answers["first"].tolist() == [f"flat {number % 15}" for number in range(len(answers))]
