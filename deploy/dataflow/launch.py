"""The Flex Template's entry point. Its launcher can pass parameters only as --name=value."""

import argparse
import os
import sys


def main() -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--input", required=True)
    for switch in ("--prune", "--unique_ids"):
        parser.add_argument(switch, choices=["true", "false"], default="false")
    own, others = parser.parse_known_args()
    switches = ["--prune"] * (own.prune == "true") + ["--unique-ids"] * (own.unique_ids == "true")
    command = ["annotate", own.input, "--engine=beam", *switches, *others]
    os.execv(sys.executable, [sys.executable, "-m", "tagmill", *command])


if __name__ == "__main__":
    main()
