"""Where the `outlast` command begins."""

import gc


def main() -> None:
    gc.disable()  # all that the imports make is for keeps. The command turns it on again
    from .main import main as run_command

    run_command()


if __name__ == "__main__":
    main()
