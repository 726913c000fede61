"""How the program starts and ends. It imports little, so that an early interrupt is handled like any other."""

import contextlib
import gc
import os
import signal
import sys
from typing import NoReturn

from netwatch.errors import InputError
from netwatch.outputs.plain_text import printable
lazy from netwatch.cli import run_command

ENDINGS = {128 + signal.SIGINT: "interrupted", 128 + signal.SIGTERM: "terminated"}


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would spin on the cores that we need
    # Start-up makes a great many objects that all stay; searching them for garbage would take a fifth of a short run.
    gc.set_threshold(200_000)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that partial files are removed
    closed_pipes: set[int] = set()  # typer and rich answer one by exiting with 1, and do not say why
    signal.signal(signal.SIGPIPE, lambda number, _: closed_pipes.add(number))
    try:
        run_command()
    except KeyboardInterrupt:
        _fail("interrupted", 128 + signal.SIGINT)
    except SystemExit as end:
        if end.code in ENDINGS:
            _fail(ENDINGS[int(end.code)], int(end.code))
        if end.code == 1 and closed_pipes:
            _fail("error: the output was closed before it was whole")
        raise
    except InputError as error:
        _fail(f"error: {error}")
    except MemoryError:
        _fail("error: there is not enough memory")
    except OSError as error:
        _fail(f"error: {error.strerror or error}")
    finally:
        gc.freeze()


def _fail(message: str, status: int = 1) -> NoReturn:
    with contextlib.suppress(OSError):
        print(f"netwatch: {printable(message)}", file=sys.stderr, flush=True)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # exiting would try again to write what could not be written
    sys.exit(status)


if __name__ == "__main__":
    main()
