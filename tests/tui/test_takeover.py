"""`outlast takeover --shell`. A real agent's own interface needs a terminal, and is in test_terminal.py."""

import subprocess
import sys

from ..support.user import PROGRAM, report, shell, until
from .viewer import is_pausing, start, write


def test_a_shell_waits_for_the_running_call_and_its_edits_are_one_step(user):
    user.scripted("a", shell(user.gate()), write("later.txt", "1\n"), report())
    job = start(user, "a")
    user.step(job, status="running")
    assert "needs a terminal" in user.refused("takeover", job)
    code, shown = user.typing("", "takeover", job)
    assert (code, "no `interactive` command line" in shown) == (1, True)
    assert user.show(job)["status"] == "executing"

    elsewhere = {"GIT_DIR": str(user.repo / ".git")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(
        [PROGRAM, "takeover", str(job), "--shell"], env=user.env | elsewhere, **pipes
    ) as run:
        until(lambda: is_pausing(user, job))
        user.open_gate()
        shown, _ = run.communicate("git branch --show-current > one.txt; echo 2 > two.txt; exit 3\n")
    step = user.steps(job)[-1]
    assert (run.returncode, step["kind"], step["files"]) == (0, "files", ["one.txt", "two.txt"])
    assert f"Your edits to 2 files are step {step['step']}." in shown
    assert user.files(job)["one.txt"].strip() == user.show(job)["branch"]

    user("resume", job)
    user.ends(job)
    assert "two.txt" in user.prompts("a")[-1]


def test_python_in_the_shell_imports_the_jobs_code_and_the_persons_programs_come_first(user):
    user.commit({"pyproject.toml": "", "src/shop.py": "WHOSE = 'checkout'\n"})
    venv = user.folder / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (next(venv.glob("lib/*/site-packages")) / "shop.pth").write_text(f"{user.repo}/src\n")
    user.env |= {"PATH": f"{venv}/bin:{user.env['PATH']}", "VIRTUAL_ENV": str(venv)}
    user.plain("a", "echo \"WHOSE = 'job'\" > src/shop.py")
    user.ends(job := user.run("a"))
    typed = "python -B -c 'import shop; print(shop.WHOSE)'; command -v python\n"
    command = [PROGRAM, "takeover", str(job), "--shell"]
    shown = subprocess.run(command, env=user.env, input=typed, capture_output=True, text=True).stdout
    assert f"job\n{venv}/bin/python\n" in shown
