"""Starts the `chameleon` command, with Ctrl-C handled from before it loads."""

import gc

from tabchameleon.endings import plain_endings


def main() -> None:
    # Most of a short command is imports, whose objects are no garbage. So look for it less often, and not
    # once more at the end.
    gc.set_threshold(50_000)
    try:
        with plain_endings():
            from tabchameleon import cli

            cli.main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
