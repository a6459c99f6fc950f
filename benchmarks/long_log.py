"""Time and peak memory of `doctor --log` on logs of 1 GiB. Usage: long_log.py [GIB]"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

STEP = (
    "[03/01 11:{0:02}:09] ppdet.engine INFO: Epoch: [3] [{1}/9000] loss: 0.{1} eta: 1:02:03 batch_cost: 0.31 "
    "data_cost: 0.01\n"
)
ERROR = 'Traceback (most recent call last):\n  File "/w/reader.py", line 9, in read\nOSError: cannot read {1}.jpg\n'
RANDOM = random.Random(0)


def steps():
    return "".join(STEP.format(n % 60, n) for n in range(10_000))


def errors():
    return "".join((ERROR if n % 10 == 0 else STEP).format(n % 60, n) for n in range(10_000))


def names():
    return "".join(f"read /data/{RANDOM.getrandbits(160):x}.jpg\n" for _ in range(100_000))


def main():
    size = int(float(sys.argv[1] if sys.argv[1:] else 1) * (1 << 30))
    for title, text in (("training steps", steps), ("an error every ten steps", errors), ("no two lines alike", names)):
        with tempfile.TemporaryDirectory() as folder:
            log, block = Path(folder, "train.log"), text().encode()
            with log.open("wb") as file:
                file.writelines(block for _ in range(size // len(block) + 1))
            child = subprocess.Popen([sys.executable, "-m", "envbuild", "doctor", "--log", log], stdout=subprocess.PIPE)
            usage = os.wait4(child.pid, 0)[2]
            print(
                f"{title}: {usage.ru_utime + usage.ru_stime:.0f} s of processor time, {usage.ru_maxrss >> 10} MiB",
                flush=True,
            )


if __name__ == "__main__":
    main()
