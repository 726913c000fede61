"""Notices a capture of flow exports that is being analysed as plain packets."""

import numpy as np

from netwatch.sources.exports.datagrams import formats_of, udp_datagrams
from netwatch.traffic.decoding.decoder import Decoder
from netwatch.traffic.frames import FrameBatch, copied, joined

SAMPLE_FRAMES = 500
SECOND_SAMPLE = 1 << 12  # its first frame; each later one is twice as far in


class ExportHint:
    """Samples ever more rarely, for as long as all samples have held flow exports."""

    def __init__(self) -> None:
        self._seen = self._start = 0
        self._sample: list[FrameBatch] = []
        self.is_refuted = False

    def watch(self, batch: FrameBatch) -> None:
        first, self._seen = self._seen, self._seen + len(batch.frames)
        while not self.is_refuted and self._start < self._seen and len(batch.frames):
            end = self._start + SAMPLE_FRAMES
            self._sample.append(copied(FrameBatch(batch.data, batch.frames[max(self._start - first, 0) : end - first])))
            if self._seen < end:
                return
            self.is_refuted = not looks_like_exports(joined(self._sample))
            self._sample, self._start = [], max(2 * self._start, SECOND_SAMPLE)

    def warnings(self) -> list[str]:
        """At the end."""
        holds = not self.is_refuted if self._start else bool(self._sample) and looks_like_exports(joined(self._sample))
        return ["these packets are mostly flow exports; --flow-exports analyses their flows"] if holds else []


def looks_like_exports(batch: FrameBatch) -> bool:
    """Whether most of the frames are export datagrams. The fragments of one count as one frame."""
    decoder = Decoder()
    exports = sum(int(np.count_nonzero(formats_of(udp_datagrams(packets)))) for packets in decoder.decode(batch))
    return 2 * exports > sum(map(decoder.packets_of, range(256))) + sum(decoder.skipped.values())
