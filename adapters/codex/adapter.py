"""Codex, through `codex app-server`. All our settings travel with the thread, so none is written down."""

from ..calls import MAX_HOLD, CallStatus
from ..child import cut
from ..contract import (
    MCP_SERVER,
    Call,
    CallKind,
    ConversationLost,
    Failed,
    Failure,
    FailureKind,
    Host,
    Json,
    Launch,
    Tool,
    WrongSandbox,
)
from ..json_fields import count, number, string, strings, table, tables, text_of
from ..own_settings.codex import API_KEY, billed_key, carry_over, hook_states
from ..prices import usage_with_cost
from ..rpc import CLIENT, Rpc, RpcError
from ..stream import KIND_OF_STATUS, blocked_prompt, failure_kind_of, lasting_kind_of
from ..titles import paths_title, todo
from . import sandbox
from .hooks import HOOK_TOOL, HookBarrier, hook_config, hooks_are_live, our_hooks
from .prompts import ApprovalPrompts

CONFIG = {
    # Typing into a terminal and subagents would both get round the barrier.
    "features.unified_exec_tty": False,
    "agents.enabled": False,
    # A login profile resets or reorders the PATH, which is what leads to the job's own code.
    "allow_login_shell": False,
}
DEFAULTS = {
    "features.unbounded_connection_retries": False,
    # So that a late answer is the cell's result.
    "features.code_mode.default_exec_yield_time_ms": MAX_HOLD * 1000,
    "tools.update_plan.enabled": True,
}
CAPABILITIES = {"experimentalApi": True}  # for a thread's permission profile
# With this, a login lasts as long as the process, and the user's stored one stays as it is.
LOGIN_IN_MEMORY = ("-c", 'cli_auth_credentials_store="ephemeral"')
OFFLINE = "Connection failed"
NO_QUOTA = "Quota exceeded"  # it gives an empty balance the code of a usage limit
NO_BARRIER = "Codex is not running Outlast's hooks: update it, and do not turn off `features.hooks`"

CALL_ITEMS: dict[str, CallKind] = {
    "commandExecution": "shell",
    "fileChange": "edit",
    "mcpToolCall": "mcp",
    "webSearch": "fetch",
}
STATUSES: dict[str, CallStatus] = {"failed": "failed", "declined": "denied"}
FAILURES: dict[str, FailureKind] = {
    **dict.fromkeys(("usageLimitExceeded", "rateLimitExceeded"), "rate_limit"),
    **dict.fromkeys(("projectSpendLimitExceeded", "organizationSpendLimitExceeded"), "no_credit"),
    "apiKeySpendLimitExceeded": "no_credit",
    "modelNotFound": "unknown_model",
    "contextWindowExceeded": "context_full",
    "unauthorized": "auth",
}
IGNORED_EVENTS = (
    *("thread/", "turn/diff/", "turn/moderationMetadata", "account/", "app/", "skills/", "remoteControl/"),
    *("mcpServer/", "serverRequest/", "model/verification", "model/safetyBuffering/", "configWarning"),
)


class CodexAdapter(Rpc):
    conversation: str | None

    def __init__(self, launch: Launch, host: Host) -> None:
        super().__init__(carry_over(launch), host)
        self._barrier = HookBarrier(self._calls, host, launch, self._wait_at_most, self._send_message)
        self._prompts = ApprovalPrompts(host, self._calls, self._barrier, self._send_message)
        self._model = ""
        self._turn = ""
        self._outcome: Json = {}
        self._undelivered: list[str] = []
        self._in_history: list[str] = []  # of those, what the next model request will carry
        self._tokens: Json = {}
        self._resets_at: float | None = None

    async def open(self, conversation: str | None) -> None:
        self._host.offer(
            Tool(HOOK_TOOL, "Used by Outlast's hooks. Never call it.", {"type": "object"}, self._on_hook_call)
        )
        # `codex exec` reads this variable, but the app server does not.
        key = self._launch.env[API_KEY] if billed_key(self._launch.env) == API_KEY else None
        await self._start([*(LOGIN_IN_MEMORY if key else ()), "app-server"], self._launch.env)
        try:
            await self._request("initialize", {"clientInfo": CLIENT, "capabilities": CAPABILITIES})
            self._notify("initialized", {})
            if key:
                await self._log_in(key)
            user_config = table(await self._request("config/read", {"cwd": str(self._launch.cwd)}), "config")
            opened = await self._open_thread(user_config, conversation)
            thread = string(table(opened, "thread").get("id"))
            listing = await self._request("hooks/list", {"threadId": thread})
        except RpcError as error:
            raise Failed(Failure("crash", f"Codex did not start: {error}")) from error
        if not hooks_are_live(listing):
            raise Failed(Failure("crash", NO_BARRIER))
        self.conversation, self._model = thread, string(opened.get("model"))

    async def turn(self, prompt: str) -> None:
        await self._one_turn(prompt)
        while self._undelivered:  # steering that came too late for that turn
            late, self._undelivered, self._in_history = self._undelivered, [], []
            await self._one_turn("\n\n".join(late))

    async def steer(self, text: str) -> bool:
        return self._send_message(text)

    def _send_message(self, text: str) -> bool:
        if not self._busy or self._error:
            return False
        text = cut(text)
        self._undelivered.append(text)
        if self._turn:
            self._steer(text)
        return True

    def _steer(self, text: str) -> None:
        self._send_request("turn/steer", {**self._input(text), "expectedTurnId": self._turn})

    def _interrupt(self) -> None:
        self._send_request("turn/interrupt", {"threadId": self.conversation, "turnId": self._turn})

    def _input(self, text: str) -> Json:
        return {"threadId": self.conversation, "input": [{"type": "text", "text": text}]}

    async def _log_in(self, key: str) -> None:
        try:
            await self._request("account/login/start", {"type": "apiKey", "apiKey": key.strip()})
        except RpcError as error:
            raise Failed(Failure("auth", f"Codex does not take {API_KEY}, so unset it: {error}")) from error

    async def _settings(self, user_config: Json) -> Json:
        """Return the thread's settings, with our defaults only where the user has none.

        They name no `cwd`, with which Codex would write trust into the user's config.
        """
        settings = sandbox.thread_settings(self._launch, user_config, await self._sandbox_mode(user_config))
        config = CONFIG | hook_config() | settings["config"]
        for key, value in DEFAULTS.items():
            *path, last = key.split(".")
            if table(user_config, *path).get(last) is None:
                config[key] = value
        return settings | {
            "model": self._launch.model,
            "approvalPolicy": None if user_config.get("approval_policy") else "on-request",
            "config": config,
        }

    async def _sandbox_mode(self, user_config: Json) -> str:
        """Return the user's choice of sandbox. Raises WrongSandbox if we rely on one that is off or cannot start."""
        mode = sandbox.users_mode(user_config)
        if self._launch.own_sandbox:
            if mode == sandbox.OFF or not await self._succeeds(sandbox.TRIAL):
                raise WrongSandbox
            if sandbox.is_profile(mode) and not await self._succeeds(sandbox.WRITE_TRIAL):
                return sandbox.READ_ONLY
        return mode

    async def _succeeds(self, command: Json) -> bool:
        try:
            return (await self._request("command/exec", command)).get("exitCode") == 0
        except RpcError:
            return False

    async def _open_thread(self, user_config: Json, conversation: str | None) -> Json:
        settings = await self._settings(user_config)
        # Hooks are skipped in silence unless trusted by their hashes, and only a thread can tell those.
        config = settings["config"] | _without_servers(user_config)
        trial = await self._request("thread/start", {**settings, "config": config, "ephemeral": True})
        about = {"threadId": table(trial, "thread").get("id")}
        hooks = our_hooks(await self._request("hooks/list", about))
        await self._request("thread/unsubscribe", about)
        program, *arguments = self._launch.mcp_command
        settings["config"] |= {
            "hooks.state": hook_states(self._launch)
            | {string(hook.get("key")): {"trusted_hash": hook.get("currentHash")} for hook in hooks},
            f"mcp_servers.{MCP_SERVER}": {
                "command": program,
                "args": arguments,
                "required": True,
                "tool_timeout_sec": 2 * MAX_HOLD,  # the hook, which fails closed, must time out first
                "default_tools_approval_mode": "approve",
            },
        }
        if conversation is None:
            return await self._request("thread/start", settings)
        try:
            return await self._request(
                "thread/resume", {**settings, "threadId": conversation, "excludeTurns": True}
            )
        except RpcError as error:
            raise ConversationLost(str(error)) from error

    async def _one_turn(self, prompt: str) -> None:
        self._busy, self._turn = True, ""
        try:
            await self._request("turn/start", self._input(prompt))
        except RpcError as error:
            self._busy = False
            raise Failed(Failure("crash", f"Codex did not take the prompt: {error}")) from error
        await self._wait_until(lambda: not self._busy)
        await self._calls.end_all()
        if self._outcome.get("status") != "completed":
            raise Failed(self._failure(table(self._outcome, "error")))

    def _failure(self, error: Json) -> Failure:
        info = error.get("codexErrorInfo")
        text = string(error.get("message")) or f"the turn was {self._outcome.get('status')}"
        status = sum(count(table(details).get("httpStatusCode")) for details in table(info).values())
        kind = FAILURES.get(string(info)) or KIND_OF_STATUS.get(status) or failure_kind_of(text) or "provider"
        if not (kind == "rate_limit" and self._resets_at):
            kind = "no_credit" if text.startswith(NO_QUOTA) else lasting_kind_of(text) or kind
        return Failure(kind, cut(text), self._resets_at if kind == "rate_limit" else None)

    async def _on_hook_call(self, hook: Json) -> str:
        try:
            return await self._barrier.answer(hook)
        except Exception as error:
            self._fail(error)
            raise
        finally:
            self._changed.set()

    async def _on_notification(self, method: str, params: Json) -> bool:
        if self.conversation and params.get("threadId") not in (None, self.conversation):
            return True
        match method:
            case "turn/started":
                self._turn = string(table(params, "turn").get("id"))
                for text in self._undelivered:
                    self._steer(text)
            case "turn/completed":
                self._busy, self._outcome = False, table(params, "turn")
            case "hook/started":
                self._on_hook_started(table(params, "run"))
            case "hook/completed":
                await self._on_hook_completed(table(params, "run"))
            case "item/started" | "item/completed":
                return await self._on_item(table(params, "item"), ended=method == "item/completed")
            case "turn/plan/updated":
                steps = tables(params.get("plan"))
                await self._host.emit(
                    todo((string(one.get("step")), string(one.get("status"))) for one in steps)
                )
            case "thread/tokenUsage/updated":
                await self._on_token_usage(table(params, "tokenUsage"))
            case "account/rateLimits/updated":
                windows = [table(params, "rateLimits", name) for name in ("primary", "secondary")]
                full = [
                    number(one.get("resetsAt")) for one in windows if count(one.get("usedPercent")) >= 100
                ]
                self._resets_at = max((time for time in full if time), default=None)
            case "error":
                self._fail_if_offline(table(params, "error"))
                return not params.get("willRetry")  # a last error comes again with the turn's end
            case "item/agentMessage/delta":
                self._host.alive(string(params.get("delta")))
            case "item/commandExecution/outputDelta":
                self._host.alive()
                self._host.printed(string(params.get("itemId")), string(params.get("delta")))
            case _ if method.startswith("item/"):
                self._host.alive()
            case _:
                return method.startswith(IGNORED_EVENTS)
        return True

    def _fail_if_offline(self, error: Json) -> None:
        """End the turn if the provider is out of reach: Codex has retried by now, and may go on for ever."""
        text = string(error.get("additionalDetails") or error.get("message"))
        if text.startswith(OFFLINE):
            raise Failed(Failure("provider", cut(text), offline=True))

    def _on_hook_started(self, run: Json) -> None:
        self._barrier.hook_started(run)
        if run.get("eventName") == "preModelRequest":
            while self._in_history:
                if (text := self._in_history.pop()) in self._undelivered:
                    self._undelivered.remove(text)

    async def _on_hook_completed(self, run: Json) -> None:
        if run.get("eventName") == "userPromptSubmit" and run.get("status") in ("blocked", "stopped"):
            raise Failed(blocked_prompt(text_of(run.get("entries"))))
        await self._barrier.hook_completed(run)

    async def _on_item(self, item: Json, ended: bool) -> bool:
        kind = string(item.get("type"))
        if kind in CALL_ITEMS:
            await self._on_call_item(item, CALL_ITEMS[kind], ended)
        elif not ended:
            self._host.alive()
        elif kind in ("agentMessage", "plan"):
            await self._emit_text("thought" if item.get("questions") else "message", string(item.get("text")))
        elif kind == "reasoning":
            await self._emit_text(
                "thought", "\n\n".join(strings(item.get("summary")) or strings(item.get("content")))
            )
        elif kind == "userMessage":
            self._in_history.append(text_of(item.get("content")))
        else:
            return item.get("id") in list(self._calls.open)
        return True

    async def _on_call_item(self, item: Json, kind: CallKind, ended: bool) -> None:
        name, started_calls = string(item.get("id")), self._barrier.started_calls
        changed = paths_title(
            (string(one.get("path")) for one in tables(item.get("changes"))), self._launch.worktree
        )
        if ended or kind != "fetch":  # the provider's own search has its query only at the end
            title = string(item.get("command") or item.get("query") or item.get("tool")) or changed
            await self._calls.started(
                Call(name, kind, title, string(item.get("type")), table(item, "arguments"))
            )
        started_calls.add(name)
        if ended:
            output = string(item.get("aggregatedOutput")) or text_of(table(item, "result").get("content"))
            output = output or string(table(item, "error").get("message"))
            if code := item.get("exitCode"):
                output += f"\nExit code {code}"
            await self._calls.end(name, STATUSES.get(string(item.get("status")), "ok"), output)
            started_calls.discard(name)

    async def _on_token_usage(self, tokens: Json) -> None:
        """Emit the last reply's usage. Totals run on from earlier attempts, and repeat when nothing was spent."""
        before, self._tokens = self._tokens, table(tokens, "total")
        if self._turn and self._tokens != before:
            keys = ("inputTokens", "outputTokens", "cachedInputTokens", "cacheWriteInputTokens")
            last = table(tokens, "last")
            await self._host.emit(await usage_with_cost(self._model, *(count(last.get(key)) for key in keys)))

    async def _on_request(self, method: str, params: Json) -> Json | None:
        if (answer := await self._prompts.answer(method, params)) is None:
            await self._emit_raw(method, params)
        return answer


def _without_servers(user_config: Json) -> Json:
    """Return the settings for a thread that starts no MCP server. Codex would never stop its copies."""
    servers: Json = {}
    for name, server in table(user_config, "mcp_servers").items():
        # Even a server that is off needs its transport, and this table replaces one from the command line.
        transport = "url" if table(server).get("url") else "command"
        servers[name] = {transport: table(server).get(transport), "enabled": False}
    return {"mcp_servers": servers, "features.plugins": False}
