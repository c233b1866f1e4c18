"""The `healthd` command."""

import sys


def main() -> None:
    from healthd.cli import run

    sys.exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
