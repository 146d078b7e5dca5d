"""The command that reaches a worker on a pool's host. All else about the host comes from the user's ssh settings."""

OPTIONS = (
    "BatchMode=yes",  # nobody is there to type a password
    "ConnectTimeout=10",
    "ControlMaster=no",  # a master that one job started would end with it, and cut the others off
)


def worker_command(host: str, program: str) -> list[str]:
    """The host's shell reads `program`, so it may begin with `~`."""
    return ["ssh", "-T", *(f"-o{option}" for option in OPTIONS), host, program, "worker"]
