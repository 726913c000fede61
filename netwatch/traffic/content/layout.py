"""The records that the table builder and the compiled machine share."""

import numpy as np

FEATURES = (
    "hot",
    "num_failed_logins",
    "logged_in",
    "num_compromised",
    "root_shell",
    "su_attempted",
    "num_root",
    "num_file_creations",
    "num_shells",
    "num_access_files",
    "num_outbound_cmds",
    "is_host_login",
    "is_guest_login",
)
CONTENT = np.dtype([(name, "u1") for name in FEATURES])
CEILINGS = {"logged_in": 1, "root_shell": 1, "su_attempted": 2, "is_host_login": 1, "is_guest_login": 1}

CLIENT, SERVER = 0, 1
SESSION = np.dtype(
    {
        "names": ["counts", "tally", "depth", "code", "state", "suspended", "flags", "pending", "number", "skipping"],
        "formats": [CONTENT, ("u1", len(FEATURES)), "u1", "u2", "(2,)u2", "(2,)u2", "i8", "i8", "(2,)i8", "(2,)u1"],
        "offsets": [0, 0, 13, 14, 16, 20, 24, 32, 40, 56],
        "itemsize": 64,
    }
)
"""One connection. Pairs are indexed by CLIENT and SERVER.

tally      the bytes of `counts`, so that a feature can be reached by its position
pending    the kinds of the `depth` requests that await a reply, the oldest in the lowest bits
number     the reply code or length being read; while `skipping`, the bytes still to pass over
code       the code that opened a multi-line reply
suspended  the state to go back to after a telnet command or terminal escape
"""

KIND_BITS = 4
MAX_PENDING = 15
ENDLESS = 1 << 56  # the ceiling of `number`, and more bytes than any connection carries
SAME_CODE = 1  # the flag that the machine itself supplies: `number` equals `code`

# What a rule can do besides counting, changing flags and moving to another state.
ASK, ANSWER, FORGET, LOAD, DIGIT, REMEMBER, SKIP, SUSPEND, RESUME, FINISH = range(1, 11)

# The fields of automaton.Rule, and whether the rule is the last of its group.
RULE = np.dtype(
    [(name, "i8") for name in ("when", "unless", "low", "high", "sets", "clears", "value")]
    + [(name, "i4") for name in ("answers", "counts", "goto", "peer", "do", "last")],
    align=True,
)

# A step holds the next state in its low bits, and above them the first of the rules to apply, if any.
STATE_BITS = 16
SYMBOL_BITS = 8
GAP = 1 << SYMBOL_BITS  # the symbol that stands for missed bytes
MAX_STATES = 2400
MAX_RULES = 400
TABLES = np.dtype(
    [
        ("steps", "i4", (MAX_STATES, GAP + 1)),
        # Where long runs without a rule are likely: by state and byte, the start of the next state's row, or else 0.
        ("prose_steps", "u4", MAX_STATES << SYMBOL_BITS),
        ("shows", "i8", MAX_STATES),  # flags that hold for the peer's rules while a side rests in this state
        ("rules", RULE, MAX_RULES),
        ("openings", "u2", (1 << 16, 2)),  # first states, by responder port
        ("seeks", "u1", MAX_STATES),  # if not 0, the only byte that matters in this state...
        ("looks_back", "u1", MAX_STATES),  # ...with this many bytes before it
        ("ceilings", "u1", len(FEATURES)),
    ],
    align=True,
)
