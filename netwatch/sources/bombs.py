"""Refuses compressed input that holds far more than any real file of its size.

What is streamed is measured in records and not in bytes: real packets full of zeros pack as well as a bomb does.
"""

from netwatch.errors import InputError

FREE_RECORDS, RECORDS_PER_STORED_BYTE = 500_000, 20
SLOW_RECORD = RECORDS_PER_STORED_BYTE  # the weight of what Python reads singly; a plain file can afford any number
FREE_BYTES, BYTES_PER_STORED_BYTE = 16 << 20, 200


class BombGuard:
    def __init__(self, name: str) -> None:
        self.name = name
        self._stored = self._records = 0

    def count_stored(self, size: int) -> None:
        self._stored += size

    def count_records(self, count: int) -> None:
        self._records += count
        if self._records > FREE_RECORDS + RECORDS_PER_STORED_BYTE * self._stored:
            raise self._refusal("records")

    def check_held(self, size: int) -> None:
        """For what must be unpacked all at once."""
        if size > FREE_BYTES + BYTES_PER_STORED_BYTE * self._stored:
            raise self._refusal("bytes")

    def _refusal(self, what: str) -> InputError:
        return InputError(
            f"{self.name} unpacks to too many {what} for its size, as a compression bomb does; "
            "if it is genuine, give it uncompressed"
        )
