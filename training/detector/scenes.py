"""Generated scenes as training examples: for what the lab and the public data lack."""

import functools
from collections.abc import Callable, Iterator
from ipaddress import ip_address

import numpy as np

from netwatch.compiling import Array
from netwatch.traffic import records
from netwatch.traffic.addresses import address_text
from netwatch.traffic.features.extractor import FeatureExtractor
from netwatch.traffic.protocols import ICMP, ICMPV6, TCP
from training.detector import labelling, variants
from training.detector.as_flows import logged
from training.detector.labelling import CLASSES, DOS, FEATURES, NORMAL, UNCLEAR, Examples, harmless, views
from training.synthetic import attacks, normal
from training.synthetic.lasting import flooding_flows, lasting_connections
from training.synthetic.scene import TOO_EARLY, Scene
from training.synthetic.wire import Endpoint

ROUNDS = 64
SEEN_ONE_WAY = (normal.browsing, normal.busy_server, normal.passive_ftp, normal.ssh_automation)
ANSWERED_ATTACKS = (attacks.port_scan, attacks.syn_flood)


def _label(labels: dict[frozenset[Endpoint], str], connections: Array) -> Array:
    codes = harmless(connections)
    for number, record in enumerate(connections if labels else ()):
        is_icmp = record["protocol"] in (ICMP, ICMPV6)
        if is_icmp and record["originator_port"] not in (8, 128):
            continue  # a victim's error messages
        ends = (
            Endpoint(ip_address(address_text(record[f"{end}_high"], record[f"{end}_low"])), port)
            for end in ("originator", "responder")
            for port in [0 if is_icmp else int(record[f"{end}_port"])]
        )
        name = labels.get(frozenset(ends), CLASSES[NORMAL])
        codes[number] = UNCLEAR if name == TOO_EARLY else CLASSES.index(name)
    return codes


def scene_views(play: Callable[[Scene], None], seed: int, random: np.random.Generator) -> Iterator[Examples]:
    scene = Scene(seed)
    play(scene)
    frames = [scene.wire.batch()]
    if not scene.labels and scene.chance(0.15):
        frames = variants.begun_late(frames)
    elif play in SEEN_ONE_WAY and scene.chance(0.25):
        frames = variants.one_way(frames, outbound=scene.chance(0.5))
    yield from views(frames, functools.partial(_label, scene.labels), random, every=False) if frames else ()
    if play in ANSWERED_ATTACKS and scene.chance(0.2):  # the victim's replies alone are no attack
        scene.wire.frames = [frame for frame in scene.wire.frames if frame.is_answer]
        yield from views([scene.wire.batch()], harmless, random, every=False) if scene.wire.frames else ()


def record_views(
    make: Callable[[np.random.Generator], Array], code: int, random: np.random.Generator
) -> Iterator[Examples]:
    connections = make(random)
    codes = np.full(len(connections), code)
    yield Examples(FeatureExtractor(1, FEATURES).extract(connections), codes)
    yield labelling.examples([logged(connections)], lambda _: codes)[0]
    # As a sampling exporter would report them, where it sees enough of their packets to tell the rate.
    connections["sampling"], connections["content_known"] = 2 ** random.integers(1, 12), False
    sampled = connections[connections["originator_packets"] >= 10 * connections["sampling"]]
    is_failure = sampled["outcome"] <= records.HALF_OPEN
    sampled["outcome"][is_failure] = np.where(sampled["protocol"] == TCP, records.OPENING_SEEN, records.UNSURE)[
        is_failure
    ]
    sampled["unanswered_segments"] = records.UNKNOWN
    if len(sampled):
        yield Examples(FeatureExtractor(1, FEATURES).extract(sampled), codes[: len(sampled)])


def all_views() -> list[Callable[[np.random.Generator], Iterator[Examples]]]:
    plays = (normal.SCENES + attacks.SCENES) * ROUNDS
    made = [(lasting_connections, NORMAL)] * 3 + [(flooding_flows, DOS)]
    return [
        *(functools.partial(scene_views, play, seed) for seed, play in enumerate(plays)),
        *(functools.partial(record_views, *each) for each in made * ROUNDS),
    ]
