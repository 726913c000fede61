"""Prints samples/access.csv: an invented day at an access proxy, with three requests that it should have denied.

An argument gives another number of rows.
"""

import random
import sys
from datetime import datetime, timedelta

START = datetime(2025, 3, 31, 8)
ROWS, USERS, UNDECIDED = 1500, 40, 5
SHARED = ("wiki", "mail")
OWN = {"finance": ("ledger", "payroll"), "engineering": ("git", "builds"), "sales": ("crm",), "support": ("tickets",)}
RESOURCES = (*SHARED, *(resource for own in OWN.values() for resource in own))
# By row: the user, whether from outside, and the resource.
WRONGLY_GRANTED = {900: (18, False, "payroll"), 1150: (17, True, "git"), 1400: (7, True, "ledger")}


def table(rows: int = ROWS) -> str:
    chance, lines = random.Random(1), ["time,user,department,source,resource,action\n"]
    for row in range(rows):
        user, is_outside = chance.randrange(USERS), chance.random() < 0.06
        usual = SHARED + list(OWN.values())[user % len(OWN)]
        resource = chance.choice(RESOURCES if chance.random() < 0.25 else usual)
        action = "allow" if resource in usual and not is_outside else "deny"
        if row in WRONGLY_GRANTED:
            (user, is_outside, resource), action = WRONGLY_GRANTED[row], "allow"
        source = f"203.0.113.{chance.randrange(1, 4)}" if is_outside else f"192.0.2.{10 + user}"
        time, department = START + timedelta(seconds=20 * row), list(OWN)[user % len(OWN)]
        label = action if row < rows - UNDECIDED else ""
        lines.append(f"{time.isoformat()}Z,u{user:03},{department},{source},{resource},{label}\n")
    return "".join(lines)


if __name__ == "__main__":
    sys.stdout.write(table(*map(int, sys.argv[1:2])))
