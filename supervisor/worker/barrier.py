"""The barrier: holds each of the agent's calls until it is allowed, and the files and the call are on record."""

from ...adapters import contract as c
from .agent_steps import AgentSteps
from .attempt import STOPPED, Attempt
from .outside import carry_out
from .permissions import Permissions

REPORT = f"{c.OUR_TOOLS}report"


class Barrier:
    def __init__(self, attempt: Attempt, permissions: Permissions, steps: AgentSteps) -> None:
        self._attempt = attempt
        self._permissions = permissions
        self._steps = steps
        self._carried_out: dict[str, c.OutsideResult | None] = {}  # by call

    async def hold(self, call: c.Call) -> str | None:
        """Returns None to let the call run, or the reason for refusing it. Once the attempt is over, never returns."""
        attempt = self._attempt
        if attempt.stopping or (attempt.stops_at_next_call and call.tool != REPORT):
            attempt.finish(STOPPED)
        overspent = attempt.limits.overspent(0, self._steps.cost_usd)
        if overspent and call.tool != REPORT:  # what is paid for may still be handed in
            attempt.finish(attempt.failed("budget", overspent))
        await attempt.block_if_over()
        refusal = await self._permissions.check_rules(call)
        await self._steps.open_call(call, refusal)
        await attempt.block_if_over()
        return refusal

    async def permit(self, call: c.Call, why: str) -> str | None:
        """Hold a call that the agent's own settings ask about, which we never loosen. Answers like `hold`."""
        in_ledger = self.belongs_outside(call)
        refusal = await self._permissions.check_agent_prompt(call, why)
        effect = self._permissions.effect_of(call)
        if effect and not in_ledger:
            await self._attempt.context.recorder.claim(effect, None)
        return refusal

    def belongs_outside(self, call: c.Call) -> bool:
        return self._permissions.effect_of(call) is not None

    async def run_outside(self, call: c.Call) -> c.OutsideResult | None:
        """Carry out a call that belongs outside the sandbox, once. Its intent is in the ledger by now."""
        if not self.belongs_outside(call):
            return None
        if call.id not in self._carried_out:  # an agent may ask twice about one call
            await self._attempt.block_if_over()
            self._carried_out[call.id] = result = await carry_out(self._attempt, call)
            if result:
                await self._steps.close_outside_call(call, result)
                await self._attempt.block_if_over()
        return self._carried_out[call.id]
