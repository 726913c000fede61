"""Where the decoding of a batch stands, shared between the compiled walk and the Python that drives it."""

import numpy as np

from netwatch.sources.exports.exporters import QUOTA

STATUS = np.dtype(
    [
        ("now", "i8"),
        ("exporters", "i8"),
        ("general_override", "i8"),
        ("replaying", "?"),
        *QUOTA,
        # Rows ever put into the hold and taken out of it, and the same in bytes.
        ("held", "i8"),
        ("released", "i8"),
        ("held_bytes", "i8"),
        ("released_bytes", "i8"),
        # The datagram in hand.
        ("slot", "i8"),  # of its exporter
        ("override", "i8"),
        ("arrival", "i8"),
        ("domain", "i8"),  # with the version
        ("exported", "i8"),  # by the exporter's clock
        ("clock_error", "i8"),
        ("booted", "i8"),  # milliseconds, by the exporter's clock
        ("knows_boot", "?"),
        ("header_rate", "i8"),
        # The set of templates that the walk stopped at.
        ("set_start", "i8"),
        ("set_end", "i8"),
        ("set_hash", "i8"),
        # Since the last batch of flows.
        ("flows", "i8"),
        ("samples", "i8"),
        ("records", "i8"),
        ("exported_bytes", "i8"),
        ("no_addresses", "i8"),
        ("no_template", "i8"),
        ("malformed_export", "i8"),
        ("not_an_export", "i8"),
        ("too_many_templates", "i8"),
    ],
    align=True,
)
SKIP_REASONS = ("no_addresses", "no_template", "malformed_export", "not_an_export", "too_many_templates")
BATCH_COUNTS = ("flows", "samples", "records", "exported_bytes", *SKIP_REASONS)
