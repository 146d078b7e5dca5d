"""A program's output as lines of text."""

from collections.abc import AsyncGenerator, AsyncIterable

from .child import Clip

LINE_LIMIT = 64 * 1024 * 1024


async def whole_lines(chunks: AsyncIterable[bytes], limit: int = LINE_LIMIT) -> AsyncGenerator[list[str]]:
    """The lines that each chunk completes. One that is past the limit comes as its head and tail."""
    begun = Clip(limit)
    async for chunk in chunks:
        first, *others = chunk.split(b"\n")
        begun.add(first)
        if others:
            lines = [begun.text(), *(line.decode(errors="replace") for line in others[:-1])]
            begun = Clip(limit)
            begun.add(others[-1])
            yield lines
    if begun.size:
        yield [begun.text()]
