"""Scoring on several cores. Each case is a script with no `__main__` guard, as users write them."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")

OPENING = """
import json, os, signal, sys, threading
import earmark
from earmark.data.storage import spool
from earmark.runner import scoring
from earmark.tasks.transcription.transcribe import Transcribe

forks, parent, usual_block, scoring._BLOCK = [], os.getpid(), scoring._BLOCK, 5000
os.register_at_fork(before=lambda: forks.append(1))

def on(cores, job):
    os.environ["EARMARK_CORES"] = str(cores)
    forks.clear()
    report = job()
    result = {k: v for k, v in report.to_dict().items() if k not in ("run", "created")}
    return result, list(report.items())

def score(**options):
    return earmark.score("rows.jsonl", ["a", "b"], **options)

def before_scoring(act):
    def score_many(task, samples, replies, usual=Transcribe.score_many):
        for sample in samples:
            act(sample)
        return usual(task, samples, replies)
    Transcribe.score_many = score_many

def has_workers():
    try:
        return bool(os.waitpid(-1, os.WNOHANG))
    except ChildProcessError:
        return False
"""
SENTENCES = (
    "We paid Maria Lopez $1,250 on May 5.",
    "The code is AB12, and she's at 14 Elm Street.",
    "Revenue grew by twelve percent, as we had hoped.",
    "Could you send the new card to example.com please?",
)


@pytest.fixture(autouse=True)
def rows():
    draw = random.Random(1)

    def reply(text):
        heard = " ".join(w if draw.random() < 0.8 else draw.choice("xyz7") for w in text.split())
        odd = (None, "", f"[00:0{draw.randrange(9)}] {heard}", f"<|en|>{heard}", f"Audio: {heard}")
        return heard if draw.random() < 0.7 else draw.choice(odd)

    with Path("rows.jsonl").open("w") as file:
        for number in range(300):
            text = " ".join(draw.choices(SENTENCES, k=draw.choice([1, 1, 2, 7])))
            truth = {7: "", 11: None}.get(number % 20, text)
            language = draw.choice(["en", "en", "de", "yo"])
            row = {"id": str(number), "text": truth, "language": language}
            print(json.dumps(row | {"a": reply(text), "b": reply(text)}), file=file)


def passes(script):
    Path("script.py").write_text(OPENING + script)
    path = os.pathsep.join([str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")])
    done = subprocess.run(
        [sys.executable, "script.py"],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONPATH": path},
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_one_core_and_several_give_the_same_result():
    printed = passes("""
print("once")
job = lambda: score(keywords=["revenue", "new card"], missing="worst")
one = on(1, job)
assert not forks
assert on(3, job) == one
assert len(forks) == 2 and not has_workers()
""")
    assert printed == "once\n"


def test_a_stored_run_is_rescored_alike_from_a_file_and_each_reply_is_charged_once():
    passes("""
from earmark.systems import Reply
from tests.support.runs import TEXT, Counting, manifest, number_of

data = manifest(200)
rows = [json.loads(line) for line in open(data)]
with open(data, "a") as file:
    file.writelines(json.dumps(row | {"id": f"again{n}"}) + "\\n" for n, row in enumerate(rows))
paid = Counting("a", lambda request: Reply(TEXT + " now" * (number_of(request) % 3), cost=0.5))
earmark.run(data, {"a": paid})
spool.IN_MEMORY, scoring._BLOCK = 1, 1000
job = lambda: earmark.reopen(normalizer="none")
assert on(1, job) == on(2, job)
assert forks
""")


def test_small_inputs_threaded_hosts_and_other_details_stay_on_one_core():
    passes("""
from earmark.tasks import Details

stop = threading.Event()
thread = threading.Thread(target=stop.wait, daemon=True)
thread.start()
on(2, score)
assert not forks
stop.set()
thread.join()

scoring._BLOCK = usual_block
on(2, score)
assert not forks

scoring._BLOCK, seen = 5000, []
class Own(Details):
    def add(self, sample, replies, score):
        seen.append(int(sample.id))
Transcribe.details = lambda task: Own()
on(2, score)
assert not forks and seen == sorted(seen) and seen[-1] == 299
""")


def test_a_worker_that_fails_dies_or_is_interrupted_acts_as_one_core_does():
    passes("""
one, acts = on(1, score), []
before_scoring(lambda sample: acts[-1](sample))

acts.append(lambda sample: os.getpid() != parent and int(sample.id) > 99 and os._exit(9))
assert on(2, score) == one and forks

def refuse(sample):
    if int(sample.id) >= first:
        raise sample.fault("it is bad.")
acts.append(refuse)
for first in range(100, 160, 10):
    try:
        on(2, score)
        sys.exit("Nothing was raised.")
    except earmark.InputError as error:
        assert f"(id '{first}'): it is bad." in str(error) and not has_workers()

os.setpgid(0, 0)
signal.signal(signal.SIGINT, signal.default_int_handler)
acts.append(lambda sample: os.getpid() != parent and os.killpg(parent, signal.SIGINT))
try:
    on(2, score)
    sys.exit("Nothing was raised.")
except KeyboardInterrupt:
    assert not has_workers()
""")
