"""How long the command takes to answer."""

import subprocess

from benchmarks.common import hardware, median_seconds
from tests.support.processes import CINENODE


def main():
    seconds = median_seconds(lambda: subprocess.run([*CINENODE, "--help"], check=True, capture_output=True), 9)
    print(f"{hardware()}\n{seconds:6.2f} s  cinenode --help")


if __name__ == "__main__":
    main()
