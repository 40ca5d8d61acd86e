"""What puppet.cc's steps must give, computed plainly."""

from collections import Counter

KEYS = 20_000
CUE_KEYS = set(range(0, KEYS, 250))


def expected(steps):
    """The sorted rows after `steps`. Those that change no row are skipped."""
    rows = [(number, number) for number in range(KEYS)]
    for step in steps.split():
        name, _, value = step.partition("=")
        if name == "range":
            rows = [(number, number) for number in range(int(value))]
        elif name == "spread":
            rows += [((key * 31 + 7) % KEYS, value + 1) for key, value in rows]
        elif name in ("reduce", "group"):
            totals = Counter()
            for key, value in rows:
                totals[key] += value
            rows = list(totals.items())
        elif name == "join":
            rows = [(key, value + key) for key, value in rows if key < KEYS]
        elif name == "inflate":
            rows = [(key, old + (int(value) if key < 3 else 0)) for key, old in rows]
    return sorted(rows)


def parse(text):
    return [(int(key), float(value)) for key, value in map(str.split, text.splitlines())]
