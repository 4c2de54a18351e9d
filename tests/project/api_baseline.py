"""api_baseline.py check|record LANGUAGE COMMAND...: compares a binding's API with its baseline, or records it.

COMMAND prints a fact a line: `OWNER: NAME`, or `OWNER: NAME(PARAMETER; ...)` with an optional ` -> RESULT`. In a
parameter, `=` starts its default, a leading `:` says that it is passed only by name, and a leading `*` that it takes
all the rest. A baseline, api/LANGUAGE.txt, gives facts that differ only in owner or name one line between them.
"""

import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

FOLDER = Path(__file__).with_name("api")
NAMES_IN_A_LINE = 20


def parse(text):
    """The facts, as (owner, name, signature)."""
    for line in text.splitlines():
        owners, names, signature = re.fullmatch(r"(.+?): ([^(]+)(.*)", line).groups()
        yield from ((owner, name, signature) for owner in owners.split() for name in names.split())


def compact(facts):
    owners, names = defaultdict(list), defaultdict(list)
    for owner, name, signature in sorted(set(facts)):
        owners[name, signature].append(owner)
    for (name, signature), shared_by in sorted(owners.items()):
        names[" ".join(shared_by), signature].append(name)
    lines = [
        f"{shared_by}: {' '.join(some[start : start + NAMES_IN_A_LINE])}{signature}\n"
        for (shared_by, signature), some in names.items()
        for start in range(0, len(some), NAMES_IN_A_LINE)
    ]
    return "".join(sorted(lines))


def accepts(new, old):
    """Whether every call that the old signature took means the same to the new one."""
    if not old or not new:
        return not old
    (old_list, old_result), (new_list, new_result) = (text[1:].rsplit(")", 1) for text in (old, new))
    before, after = (text.split("; ") if text else [] for text in (old_list, new_list))

    def serves(parameter, earlier):
        parameter, earlier = parameter.removeprefix(":"), earlier.removeprefix(":").removesuffix("=REQUIRED")
        return earlier in (parameter, parameter.partition("=")[0])  # it may have gained a default

    ordered = [p for p in before if not p.startswith((":", "**"))]
    return (
        old_result == new_result
        and len(after) >= len(ordered)
        and all(serves(p, earlier) and p[0] != ":" for p, earlier in zip(after, ordered, strict=False))
        and all(any(serves(p, earlier) for p in after) for earlier in before)
        and all("=" in p or p[0] == "*" or p in before for p in after)
    )


def broken(baseline, present):
    """The facts of the baseline that no longer hold."""
    signatures = defaultdict(list)
    for owner, name, signature in present:
        signatures[owner, name].append(signature)
    return [
        f"{owner}: {name}{old} is now {' or '.join(signatures[owner, name]) or 'gone'}"
        for owner, name, old in baseline
        if not any(accepts(new, old) for new in signatures[owner, name])
    ]


def main(action, language, *command):
    path = FOLDER / f"{language}.txt"
    present = list(parse(subprocess.check_output(command, text=True)))
    if lost := broken(parse(path.read_text()), present):
        sys.exit("\n".join([f"Programs written against {path} would break:", *lost]))
    if action == "record":
        path.write_text(compact(present))


if __name__ == "__main__":
    main(*sys.argv[1:])
