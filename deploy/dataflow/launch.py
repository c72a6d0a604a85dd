"""The Flex Template's entry point. Its launcher can pass parameters only as --name=value."""

import argparse
import os
import sys


def main() -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--input", required=True)
    parser.add_argument("--prune", choices=["true", "false"], default="false")
    own, others = parser.parse_known_args()
    command = ["annotate", own.input, "--engine=beam", *["--prune"] * (own.prune == "true"), *others]
    os.execv(sys.executable, [sys.executable, "-m", "tagmill", *command])


if __name__ == "__main__":
    main()
