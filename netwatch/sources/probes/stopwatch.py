"""Notes when connects end. The kernel does not time a refusal, so a thread that never needs the GIL does."""

import contextlib
import os
import select
import socket
import struct
import threading
import time

import numpy as np
from numba import types

from netwatch.compiling import Array, inner, kernel
from netwatch.sources.probes.system import LIBC
from netwatch.sources.system import last_error
from netwatch.units import MILLISECOND, SECOND

_WAIT_MILLISECONDS = 10
LONGEST_WAIT = (_WAIT_MILLISECONDS + 5) * MILLISECOND  # a longer one means that the process stood still
_NOTE = struct.Struct("qqq")
_EPOLL_CTL_ADD = 1
_MONOTONIC = time.CLOCK_MONOTONIC

_epoll_wait = types.ExternalFunction("epoll_wait", types.intc(types.intc, types.voidptr, types.intc, types.intc))
_clock_gettime = types.ExternalFunction("clock_gettime", types.intc(types.intc, types.voidptr))
_write = types.ExternalFunction("write", types.intp(types.intc, types.voidptr, types.uintp))


@inner
def _now(timespec: Array) -> int:
    _clock_gettime(_MONOTONIC, timespec.ctypes)
    return timespec[0] * SECOND + timespec[1]


@kernel
def _take_notes(poller: int, outlet: int, stopping: Array, event: Array, timespec: Array, note: Array) -> None:
    quiet = 0
    while not stopping[0]:
        looked = _now(timespec)
        ended = _epoll_wait(poller, event.ctypes, 1, 0)
        if ended == 0:
            quiet = looked
            ended = _epoll_wait(poller, event.ctypes, 1, _WAIT_MILLISECONDS)
        if ended == 1:
            note[0], note[1], note[2] = event[2], quiet, _now(timespec)
            _write(outlet, note.ctypes, note.nbytes)


class Stopwatch:
    def __init__(self) -> None:
        self._stopping = np.ones(1, np.uint8)
        scratch = np.zeros(4, np.uint32), np.zeros(2, np.long), np.zeros(3, np.int64)
        _take_notes(-1, -1, self._stopping, *scratch)  # compiles
        self._stopping[0] = 0
        self._poller = select.epoll()
        self._inlet, self._outlet = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        arguments = self._poller.fileno(), self._outlet, self._stopping, *scratch
        self._thread = threading.Thread(target=_take_notes, args=arguments, name="probe-stopwatch", daemon=True)
        self._thread.start()

    def watch(self, connecting: socket.socket, serial: int) -> None:
        # An epoll_event is packed on some machines and padded on others. Its third word is the caller's on both.
        event = struct.pack("I4xI4x", select.EPOLLOUT | select.EPOLLONESHOT, serial)
        if LIBC.epoll_ctl(self._poller.fileno(), _EPOLL_CTL_ADD, connecting.fileno(), event):
            raise last_error()

    def notes(self) -> list[tuple[int, int, int]]:
        """Each connect that ended: its serial, and two monotonic times between which it did."""
        with contextlib.suppress(BlockingIOError):
            return list(_NOTE.iter_unpack(os.read(self._inlet, 4096 * _NOTE.size)))
        return []

    def close(self) -> None:
        self._stopping[0] = 1
        self._thread.join()
        self._poller.close()
        os.close(self._inlet)
        os.close(self._outlet)
