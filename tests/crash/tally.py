"""The harness's counts, as text."""

from collections import Counter


def one_line(kills):
    by_operation = _totals(kills, "operation")
    return ", ".join(f"{name} {number}" for name, number in by_operation.most_common())


def table(kills):
    """A row for each operation and a column for each victim, and then the moments."""
    operations, victims = _totals(kills, "operation"), _totals(kills, "victim")
    cells = Counter((kill.operation, kill.victim) for kill in kills.elements())
    columns = [victim for victim, _ in victims.most_common()]
    rows = [["", *columns, "total"]]
    rows += [[name, *(cells[name, victim] for victim in columns), n] for name, n in operations.most_common()]
    rows += [["total", *(victims[victim] for victim in columns), kills.total()]]
    lines = [f"{name:<13}" + "".join(f"{cell:>14}" for cell in row) for name, *row in rows]
    moments = ", ".join(f"{number} {moment}" for moment, number in _totals(kills, "moment").most_common())
    return "\n".join([*lines, moments])


def _totals(kills, field):
    return Counter(getattr(kill, field) for kill in kills.elements())
