"""Telnet and rlogin: what is typed, and what the screen shows.

Output that ends like a prompt is taken for one only if the user starts a line while it is the last thing shown.
"""

from typing import NamedTuple

from netwatch.traffic.content.automaton import Automaton, Rule, new_flags
from netwatch.traffic.content.escapes import drop_telnet_commands, drop_terminal_escapes
from netwatch.traffic.content.vocabulary import (
    COMPROMISED,
    FAILED_LOGIN,
    FILE_CREATION,
    HOT,
    NAMED,
    NAMED_GUEST,
    NAMED_HOST,
    ROOT_ACCESS,
    ROOT_SHELL,
    SHELL,
    SU_ATTEMPTED,
    accepted,
    account_names,
    sensitive_paths,
)

AT_NAME, AT_PASSWORD, AT_PROMPT, AT_ROOT = new_flags(4)  # what the screen ends with
NAME_LINE, PASSWORD_LINE = new_flags(2)  # what is being typed, if not a command
ASKED, PASSWORD_ASKED, PASSWORD_SENT, INSIDE = new_flags(4)  # how far the login has come
SU_SEEN, SU_PENDING, SU_TO_ROOT, ROOT_COUNTED = new_flags(4)
_NO_COMMAND = NAME_LINE | PASSWORD_LINE
_ATTEMPT = ASKED | PASSWORD_ASKED | PASSWORD_SENT

_PROMPTS = {
    **dict.fromkeys(("login:", "username:", "user name:"), AT_NAME),
    "password:": AT_PASSWORD,
    **dict.fromkeys("$%>", AT_PROMPT),
    "#": AT_PROMPT | AT_ROOT,
    "##": 0,
}
_REFUSALS = (
    "login incorrect",
    "login invalid",
    "login failed",
    "authentication fail",
    "access denied",
    "bad password",
    "incorrect password",
)
_ERRORS = ("not found", "no such file", "permission denied")
_COMMANDS = {
    HOT: ("cc", "gcc", "g++", "clang", "make", "chmod", "chown"),
    FILE_CREATION: ("touch", "mkdir", "cp", "ln", "tee", "wget", "tftp"),
    SHELL: [directory + shell for directory in ("", "/bin/") for shell in ("sh", "bash", "csh", "tcsh", "ksh", "zsh")],
}


class Terminal(NamedTuple):
    keyboard: int  # the states at the start of a line
    screen: int
    rlogin: int  # the client's state before its opening message


def _logged_in(when: int = 0) -> list[Rule]:
    return [*accepted(when=when, unless=INSIDE), Rule(when=when, sets=INSIDE, clears=_ATTEMPT)]


def _root_prompt(when: int = 0) -> list[Rule]:
    return [
        Rule(when=when, unless=ROOT_COUNTED, counts=ROOT_SHELL | ROOT_ACCESS, sets=ROOT_COUNTED),
        Rule(when=when | SU_PENDING, counts=SU_ATTEMPTED, clears=SU_PENDING | SU_TO_ROOT),
    ]


def _first_key(automaton: Automaton) -> int:
    """The screen says what the line that now begins is for."""
    return automaton.apply(
        *_logged_in(when=AT_PROMPT),
        *_root_prompt(when=AT_ROOT),
        Rule(clears=_NO_COMMAND | ROOT_COUNTED),
        Rule(unless=AT_PASSWORD, clears=SU_PENDING | SU_TO_ROOT),
        # Some systems refuse a password only by asking again.
        Rule(when=AT_NAME | PASSWORD_SENT, unless=INSIDE, counts=FAILED_LOGIN),
        Rule(when=AT_PASSWORD | PASSWORD_SENT, unless=INSIDE, counts=FAILED_LOGIN),
        Rule(when=AT_NAME, sets=NAME_LINE, clears=NAMED | PASSWORD_SENT | PASSWORD_ASKED),
        Rule(when=AT_PASSWORD, sets=PASSWORD_LINE | PASSWORD_SENT),
    )


def _typed_words(automaton: Automaton) -> dict[str, int]:
    """A newline stands for anything that starts or ends a command."""

    def counting(features: int) -> int:
        return automaton.apply(Rule(unless=_NO_COMMAND, counts=features))

    su = (
        Rule(unless=_NO_COMMAND | SU_SEEN, counts=SU_ATTEMPTED),
        Rule(unless=_NO_COMMAND, sets=SU_SEEN | SU_PENDING),
    )
    commands = dict.fromkeys(("su", "/bin/su", "sudo", "doas"), automaton.apply(*su))
    for features, names in _COMMANDS.items():
        commands |= dict.fromkeys(names, counting(features))
    words = {f"\n{name}{ending}": rules for name, rules in commands.items() for ending in " \n"}
    to_root = automaton.apply(*su, Rule(unless=_NO_COMMAND, sets=SU_TO_ROOT))
    words |= {f"\nsu{arguments}\n": to_root for arguments in ("", " -", " root", " - root")}
    words |= dict.fromkeys(("\n./", "\n/tmp/"), counting(HOT))
    words |= dict.fromkeys((" > ", " >> "), counting(FILE_CREATION))
    guest, host = (automaton.apply(Rule(when=NAME_LINE, sets=account)) for account in (NAMED_GUEST, NAMED_HOST))
    words |= {"\n" + name: rules for name, rules in account_names("\n", guest, host).items()}
    return words | sensitive_paths(automaton, unless=_NO_COMMAND)


def _keyboard(automaton: Automaton) -> int:
    with automaton.section() as states:
        typed = automaton.search(_typed_words(automaton))
        line, after_return = automaton.state(), automaton.state()
    searching = typed.values()
    automaton.on(typed["\n"], " ", typed["\n"])
    automaton.redirect(searching, "\n", typed["\n"])
    automaton.alias(searching, ";|&\r", like="\n")
    automaton.redirect(searching, "\n", line)
    automaton.redirect(searching, "\r", after_return)
    automaton.on_any(line, typed["\n"], _first_key(automaton))
    automaton.on_any(after_return, line)
    automaton.on(after_return, "\n", line)
    automaton.ignore(states, "\0")
    automaton.on_gap(states, typed[""])
    drop_telnet_commands(automaton, states)
    return line


def _shown_words(automaton: Automaton) -> dict[str, int]:
    words = {prompt + ending: 0 for prompt in _PROMPTS for ending in ("", " ")}
    for prompt, meaning in _PROMPTS.items():
        if meaning in (AT_NAME, AT_PASSWORD):
            words[prompt] = automaton.apply(Rule(sets=ASKED | (PASSWORD_ASKED if meaning == AT_PASSWORD else 0)))
    refusal = Rule(when=ASKED, unless=INSIDE, counts=FAILED_LOGIN, clears=_ATTEMPT)
    words |= dict.fromkeys(_REFUSALS, automaton.apply(refusal))
    words |= dict.fromkeys(_ERRORS, automaton.apply(Rule(counts=COMPROMISED)))
    return words | {
        "\nlast login": automaton.apply(*_logged_in()),
        "$ ": automaton.apply(*_logged_in(when=PASSWORD_ASKED), Rule(clears=SU_TO_ROOT | ROOT_COUNTED)),
        "# ": automaton.apply(*_root_prompt(when=SU_TO_ROOT)),
        "uid=0(": automaton.apply(Rule(counts=ROOT_ACCESS)),
        "password for ": 0,
        "\nroot@": 0,
        "\n[root@": 0,
    }


def _screen(automaton: Automaton) -> int:
    with automaton.section() as states:
        shown = automaton.search(_shown_words(automaton))
        # `root@host:~#` and `[root@host ~]#` are plain enough to count without waiting for a key.
        bare, bracketed = automaton.state(), automaton.state()
        closed = automaton.copy(shown[""])
        password_for = automaton.state()
    automaton.on(shown["password for"], " ", password_for)
    automaton.on(password_for, "\n", shown["\n"])
    automaton.show(password_for, AT_PASSWORD)
    for prompt, meaning in _PROMPTS.items():
        automaton.show(shown[prompt], meaning)
        automaton.show(shown[prompt + " "], meaning)
    automaton.on(shown["\nroot"], "@", bare)
    automaton.on(shown["\n[root"], "@", bracketed)
    for state, exits in ((bare, " \n$"), (bracketed, "\n")):
        for symbol in exits:
            automaton.on(state, symbol, automaton.step(shown[""], symbol))
    automaton.on(bracketed, "]", closed)
    root = shown["#"] | automaton.apply(*_logged_in(), *_root_prompt())
    automaton.everywhere((bare, closed), "#", root)
    automaton.alias(states, "\r", like="\n")
    automaton.ignore(states, "\0")
    automaton.on_gap(states, shown[""])
    automaton.expect_prose(shown.values())
    drop_telnet_commands(automaton, states)
    drop_terminal_escapes(automaton, states)
    return shown["\n"]


def _rlogin(automaton: Automaton, keyboard: int) -> int:
    """After a NUL come the local user, the remote user and the terminal type, each ended by another."""
    with automaton.section() as states:
        start, local_user, other_user, terminal_type = (automaton.state() for _ in range(4))
        automaton.on(terminal_type, "\0", keyboard)
        automaton.on(other_user, "\0", terminal_type)
        remote_user = automaton.copy(other_user)
        guest, host = (terminal_type | automaton.apply(Rule(sets=account)) for account in (NAMED_GUEST, NAMED_HOST))
        automaton.words(remote_user, account_names("\0", guest, host), other_user)
        automaton.on(local_user, "\0", remote_user)
        automaton.on_any(start, automaton.state(automaton.finish))
        automaton.on(start, "\0", local_user)
    automaton.on_gap(states, keyboard)
    return start


def terminal(automaton: Automaton) -> Terminal:
    keyboard = _keyboard(automaton)
    return Terminal(keyboard, _screen(automaton), _rlogin(automaton, keyboard))
