"""Times `earmark demo` as a whole process, and checks that it ends in a verdict and a decision.

    python benchmarks/demo_speed.py

A short run goes first, so that downloading and converting the models is not timed.
"""

import json
import subprocess
import sys
import tempfile
import time

TARGET = 45


def demo(*flags):
    with tempfile.TemporaryDirectory() as store:
        command = [sys.executable, "-m", "earmark", "demo", "--json", "--store", store, *flags]
        started = time.perf_counter()
        done = subprocess.run(command, capture_output=True, check=True)
        return json.loads(done.stdout), time.perf_counter() - started


if __name__ == "__main__":
    demo("--limit", "1")
    result, seconds = demo()
    ship = result["decision"]["ship"]
    print(f"{result['calls']['made']} requests in {seconds:.1f} s. To ship: {ship}.")
    sys.exit(0 if ship and seconds < TARGET else 1)
