"""A question with its choices apart."""

from ...supervisor.protocol.views import RequestView


def parts(request: RequestView) -> tuple[str, list[tuple[str, str]]]:
    """The question alone, and each option with its meaning, which the request's text gives on a line of its own."""
    lines = request.text.split("\n")
    choices: list[tuple[str, str]] = []
    for option in request.options:
        explained = next((each for each in lines[1:] if each.startswith(f"{option}: ")), "")
        if explained:
            lines.remove(explained)
        choices.append((option, explained.removeprefix(f"{option}: ")))
    return "\n".join(lines), choices
