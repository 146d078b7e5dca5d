"""What a Claude Code turn has spent so far."""

from .contract import Host, Json, Usage
from .prices import priced
from .shapes import count, number, string, table


class Meter:
    """Claude Code gives its cost only with a result, which a killed turn never has.

    So each reply is priced as it ends, and the result adds whatever that missed.
    """

    def __init__(self, host: Host) -> None:
        self._host = host
        self._model = ""
        self._reply: Json = {}
        self._told: list[Usage] = []

    async def watch(self, event: Json) -> None:
        match event.get("type"):
            case "message_start":
                self._model = string(table(event, "message").get("model"))
                self._reply = table(event, "message", "usage")
            case "message_delta":
                self._reply |= {key: value for key, value in table(event, "usage").items() if value}
            case "message_stop":
                keys = ("input", "output", "cache_read_input", "cache_creation_input")
                fresh, outputs, reads, writes = (count(self._reply.get(f"{key}_tokens")) for key in keys)
                usage = await priced(self._model, fresh + reads + writes, outputs, reads, writes)
                if usage.cost_usd is not None:
                    self._told.append(usage)
                    await self._host.emit(usage)
            case _:
                pass

    async def settle(self, by_model: Json) -> None:
        def total(*keys: str) -> float:
            return sum(number(table(spent).get(key)) or 0 for spent in by_model.values() for key in keys)

        told, self._told = self._told, []
        inputs = total("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
        rest = Usage(
            max(0, int(inputs) - sum(usage.input_tokens for usage in told)),
            max(0, int(total("outputTokens")) - sum(usage.output_tokens for usage in told)),
            max(0, round(total("costUSD") - sum(usage.cost_usd or 0 for usage in told), 9)),
        )
        if rest != Usage(0, 0, 0):
            await self._host.emit(rest)
