"""The `healthd` command."""

import gc
import sys

_LONG_LIVED = {"run", "mcp", "memory", "exec"}


def main() -> None:
    arguments = sys.argv[1:]
    at = 0
    while at < len(arguments) and arguments[at].startswith("-"):
        at += 2 if arguments[at] == "-C" else 1
    is_hook = arguments[at : at + 1] == ["hook"]
    if sys.platform == "win32":
        print("healthd does not support Windows itself. Run it in WSL, which is supported.", file=sys.stderr)
        # A hook that failed would disturb the agent.
        sys.exit(0 if is_hook else 3)
    if is_hook:
        if not {"-h", "--help"} & set(arguments):
            from healthd.hooks.entry import serve

            serve(arguments[:at] + arguments[at + 1 :])
        arguments = ["hook", "--help"]

    if not _LONG_LIVED.intersection(arguments[at : at + 1]):
        # Nearly all that a short command makes is its imports, and none of that is garbage.
        gc.set_threshold(200_000)

    from healthd.cli import run

    status = run(arguments)
    # Or Python would search all that was imported for garbage, several times over, as it exits.
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    main()
