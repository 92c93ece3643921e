"""Starts the `chameleon` command, with Ctrl-C handled from before it loads."""

from tabchameleon.endings import plain_endings


def main() -> None:
    with plain_endings():
        from tabchameleon import cli

        cli.main()


if __name__ == "__main__":
    main()
