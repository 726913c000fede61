"""Which column holds the classes, and what they are called."""

import logging
import re
from collections.abc import Collection

from netwatch.columns import Categorical
from netwatch.errors import InputError
from netwatch.learning.task import NORMAL
from netwatch.sources.tables import kdd
from netwatch.sources.tables.own import is_feature_table
from netwatch.sources.tables.sheet import UNLABELLED, Sheet, listed, quoted
from netwatch.sources.tables.values import names, renamed
from netwatch.wording import counted

log = logging.getLogger(__name__)

ATTACK = "attack"
MOST_CLASSES = 100
USUAL_COLUMNS = (
    *("label", "labels", "class", "attack_cat", "attack_class", "attack_type", "attack", "category"),
    *("is_attack", "target", "xattack", "outcome"),
)
_HARMLESS = (NORMAL, "benign", "normal traffic", "legitimate")
_ANY_ATTACK = {ATTACK, "anomaly", "malicious"}
_YES_OR_NO = {"0": NORMAL, "false": NORMAL, "no": NORMAL, "1": ATTACK, "true": ATTACK, "yes": ATTACK}


def usual_column(sheet: Sheet) -> str:
    for name in USUAL_COLUMNS:
        if name in sheet.columns and not (name == "outcome" and is_feature_table(sheet.columns)):
            return name
    last = listed(list(sheet.columns)[-3:])
    raise InputError(
        f"{sheet.name}: has no label column that netwatch knows; name it with --label (the last are {last})"
    )


def labelled_rows(sheet: Sheet, label: str) -> Sheet:
    cells = sheet.columns[label]
    missing = cells.matching(UNLABELLED)[cells.codes]
    if missing.all():
        raise InputError(f"{sheet.name}: the label column, {label}, is empty")
    if missing.any():
        rows = counted(int(missing.sum()), "such row")
        log.warning("%s: has no label; %s left out", sheet.where(int(missing.argmax())), rows)
    return sheet.take(~missing)


def classes_and_kinds(sheet: Sheet, label: str, known: Collection[str] = ()) -> tuple[Categorical, Categorical | None]:
    """`known` holds a model's classes, which keep their names. Only KDD's attack names give kinds."""
    spellings = {name.lower(): name for name in known}

    def tidied(text: str) -> str:
        text = re.sub(r"^(-?\d+)[.,]0+$", r"\1", text).removesuffix(".")
        return spellings.get(text, NORMAL if text in _HARMLESS else text)

    written = renamed(names(sheet.columns[label]), tidied)
    if len(written.names) > MOST_CLASSES:
        raise InputError(
            f"{sheet.name}: {label} has {len(written.names):,} different values, and a label may have {MOST_CLASSES}; "
            "name the column of classes with --label"
        )
    classes, kinds = written, None
    attacks = (kdd.CLASS_OF_ATTACK.keys() & written.names) - set(known)
    if set(written.names) <= _YES_OR_NO.keys() and not set(written.names) & set(known):
        classes = renamed(written, _YES_OR_NO.__getitem__)
    elif attacks and kdd.has_kdd_columns(sheet.columns):
        classes, kinds = renamed(written, lambda name: kdd.CLASS_OF_ATTACK[name] if name in attacks else name), written
    return _as_a_model_has_them(sheet, label, classes, known) if known else classes, kinds


def _as_a_model_has_them(sheet: Sheet, label: str, classes: Categorical, known: Collection[str]) -> Categorical:
    """A model that knows only normal and attack is right to call any attack so."""
    attacks = set(known) - {NORMAL}
    is_traffic = NORMAL in classes.names or kdd.has_kdd_columns(sheet.columns)  # or else a wrong column would pass
    if is_traffic and len(attacks) == 1 and attacks <= _ANY_ATTACK:
        return renamed(classes, lambda name: name if name == NORMAL else min(attacks))
    if len(classes.names) > 1 and not set(classes.names) & set(known):
        raise InputError(
            f"{sheet.name}: {label} holds {listed(map(quoted, classes.names))}, but the model's classes are "
            f"{listed(known)}; name the column of classes with --label"
        )
    return classes
