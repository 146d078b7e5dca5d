"""The environment points at the job: no check passes on the checkout's code, and the user's installs stay whole."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from outlast.supervisor.core.checkpoint import JobPaths
from outlast.supervisor.worker.environment import Repointer
from outlast.supervisor.workspace import copies, scratch

from ..workspace.job import byte_copy, make_repository, write

OUR_PACKAGES = Path(sysconfig.get_path("purelib"))
MODULES = ("src/by_path.py", "src/space/part.py", "old/by_egg_link.py", "lib/mapped/__init__.py", "linked.py")


def sh(command, folder, env):
    done = subprocess.run(command, shell=True, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def make_venv(folder):
    """Returns its site-packages."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return next(folder.glob("lib/*/site-packages"))


def script(path, text):
    write(path.parent, {path.name: text})
    path.chmod(0o755)


def lend_pip(folder):
    """Put our own pip in a folder, which is quicker than installing one."""
    folder.mkdir(exist_ok=True)
    (folder / "pip").symlink_to(OUR_PACKAGES / "pip")


def wheel(folder):
    """Returns the command that installs a package with a console script."""
    path = folder / "pad-1-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("pad.py", "def main(): print('padded')")
        archive.writestr("pad-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: pad\nVersion: 1\n")
        archive.writestr("pad-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("pad-1.dist-info/entry_points.txt", "[console_scripts]\npad = pad:main\n")
        archive.writestr("pad-1.dist-info/RECORD", "")
    return f"python3 -m pip install -q --no-index --disable-pip-version-check --break-system-packages {path}"


@pytest.fixture
def paths(tmp_path):
    """A checkout, and a worktree in which each module says that it is the job's."""
    files = dict.fromkeys((*MODULES, "src/deleted.py"), "WHOSE = 'checkout'")
    repo = make_repository(tmp_path / "my shop", files | {".gitignore": ".venv\ndeps\n"})
    write(tmp_path / "worktree", dict.fromkeys(MODULES, "WHOSE = 'job'"))
    return JobPaths(str(repo), "", "", str(tmp_path / "worktree"), str(tmp_path / "job"), "uid", 0)


def test_variables_that_name_the_checkout(paths, tmp_path):
    repo, worktree = paths.repo, paths.worktree
    write(Path(repo), dict.fromkeys(["key.json", "target/debug/shop", "node_modules/.bin/lint"], ""))
    (tmp_path / "alias").symlink_to(repo)
    rows = {
        "ROOT": (repo, worktree),
        "LIST": (f"/usr/lib:{repo}/src:{repo}/lib/", f"/usr/lib:{worktree}/src:{worktree}/lib/"),
        "THROUGH_A_LINK": (f"{tmp_path}/alias/src", f"{worktree}/src"),
        "DELETED_BY_THE_JOB": (f"{repo}/src/deleted.py", f"{worktree}/src/deleted.py"),
        "NOT_YET_MADE": (f"sqlite:///{repo}/dev.db?x=1", f"sqlite:///{worktree}/dev.db?x=1"),
        "FLAGS": (f"-I{repo}/lib --config={repo}/a", f"-I{worktree}/lib --config={worktree}/a"),
        "BUILT": (f"{repo}/target", f"{worktree}/target"),
        "UV_PROJECT_ENVIRONMENT": ("/opt/mine", f"{worktree}/.venv"),
        "ONLY_IN_THE_CHECKOUT": (f"{repo}/key.json", None),
        "ANOTHER_FOLDER": (f"{repo}2/src", None),
        "URL": (f"https://host{repo} pg:/{repo}", None),
        "HOME": (repo, None),
    }
    env = {name: theirs for name, (theirs, _) in rows.items()}
    ours = Repointer(paths).apply(env | {"PATH": f"{repo}/target/debug:{repo}/node_modules/.bin"})
    assert {name: ours[name] for name in rows} == {name: new or old for name, (old, new) in rows.items()}
    search_path = [f"{worktree}/target/debug", f"{worktree}/node_modules/.bin", f"{repo}/node_modules/.bin"]
    assert ours["PATH"].split(":")[2:] == search_path


def test_every_kind_of_editable_install_imports_the_jobs_code(paths, env):
    # The finder that setuptools wrote for Outlast itself, with other places.
    finder = next(OUR_PACKAGES.glob("__editable___outlast*finder.py")).read_text()
    repo = Path(paths.repo)
    packages, python = make_venv(repo / ".venv"), repo / ".venv/bin/python"
    files = {
        "_shop.pth": f"{repo}/src\n{repo}/deps\n",
        "old.egg-link": f"{repo}/old\n.",
        "easy-install.pth": f"{repo}/old\n",
        "__editable__.mapped.pth": "import finder; finder.install()",
        "finder.py": f"{finder}\nMAPPING = {{'mapped': '{repo}/lib/mapped'}}\n",
        "sitecustomize.py": "import os; os.environ['CUSTOMIZED'] = 'yes'",
    }
    write(packages, files)
    (packages / "linked.py").symlink_to(repo / "linked.py")
    write(repo, {"deps/vendored.py": "", "old/old.egg-info/PKG-INFO": "Name: old\nVersion: 7\n"})
    probe = f"""#!{python}
import importlib.metadata, os, by_path, space.part, by_egg_link, mapped, linked, vendored
print(*{{module.WHOSE for module in (by_path, space.part, by_egg_link, mapped, linked)}})
print(importlib.metadata.version("old"), os.environ["CUSTOMIZED"])
try:
    import deleted
except ImportError:
    print("deleted")
"""
    script(repo / ".venv/bin/probe", probe)
    env |= {"VIRTUAL_ENV": f"{repo}/.venv", "PATH": f"{repo}/.venv/bin:{env['PATH']}"}
    by_full_path = f"'{python}' '{repo}/.venv/bin/probe'"
    assert sh(by_full_path, paths.worktree, env) == "checkout\n7 yes"
    ours = Repointer(paths).apply(env)
    for command in ("probe", "PYTHONPATH=. probe", "python -I $VIRTUAL_ENV/bin/probe", by_full_path):
        assert sh(command, paths.worktree, ours) == "job\n7 yes\ndeleted", command

    make_venv(Path(paths.worktree, ".venv"))
    assert sh("command -v python", paths.worktree, ours) == f"{paths.worktree}/.venv/bin/python"
    assert Repointer(paths).apply(env)["VIRTUAL_ENV"] == f"{paths.worktree}/.venv"


def test_outside_a_virtual_environment_no_option_or_pythonpath_leads_to_the_checkout(paths, env, tmp_path):
    """The interpreter is a copy with a site-packages of its own, as conda's and pyenv's are."""
    library, prefix = Path(sysconfig.get_path("stdlib")), tmp_path / "conda"
    ours = prefix / "lib" / library.name
    ours.mkdir(parents=True)
    for entry in library.iterdir():
        if entry.name not in ("site-packages", "sitecustomize.py", "__pycache__"):
            (ours / entry.name).symlink_to(entry)
    (prefix / "bin").mkdir()
    shutil.copy(os.path.realpath(sys.executable), prefix / "bin/python3")
    env |= {"PATH": f"{prefix}/bin:{env['PATH']}", "LD_LIBRARY_PATH": sysconfig.get_config_var("LIBDIR")}
    sites = "import site; print(site.getsitepackages()[0], site.getusersitepackages(), sep='\\n')"
    packages, users = map(Path, sh(f'python3 -c "{sites}"', tmp_path, env).splitlines())
    assert packages.is_relative_to(prefix)
    write(packages, {"shop.pth": f"{paths.repo}/src\n"})
    write(users, {"mine.py": "", "usercustomize.py": "print('customized')"})
    write(Path(paths.repo), {"pyproject.toml": ""})
    probe = "-c 'import by_path; print(by_path.WHOSE)'"
    assert sh(f"python3 -I {probe}", paths.worktree, env) == "checkout"
    # Like pyenv's shim for the system's Python, this looks for the next one on the PATH.
    shim = f'#!/bin/sh\n[ $SEEN ] && exit 1\nSEEN=1 PATH=$(echo $PATH | sed s,{tmp_path}/shims:,,) exec python3 "$@"'
    script(tmp_path / "shims/python3", shim)
    shimmed = Repointer(paths).apply(env | {"PATH": f"{tmp_path}/shims:{env['PATH']}"})
    assert sh(f"python3 -I {probe}", paths.worktree, shimmed) == "job"
    env = Repointer(paths).apply(env)
    for options in ("-I", "-X utf8 -BI", "-Es"):
        assert sh(f"python3 {options} {probe}", paths.worktree, env) == "job", options
    for python in ("python3 -E", "PYTHONPATH=. python3", f"PYTHONPATH=. {prefix}/bin/python3"):
        both = f"{python} {probe} && {python} -c 'import mine'"
        assert sh(both, paths.worktree, env) == "customized\njob\ncustomized", python


def test_a_check_that_names_the_checkout_reads_the_jobs_files(paths, tmp_path):
    (spaced := tmp_path / "job's files").symlink_to(paths.worktree)
    (tmp_path / "shop").symlink_to(paths.repo)
    names = ["'{}/linked.py'", '"{}"/linked.py']
    commands = [f"cat {name.format(paths.repo)}" for name in names] + [f"cd {tmp_path}/shop&&cat linked.py"]
    for worktree in (paths.worktree, str(spaced)):
        repointer = Repointer(replace(paths, worktree=worktree))
        assert {sh(repointer.command(command), tmp_path, None) for command in commands} == {"WHOSE = 'job'"}


def test_paths_in_copied_files_lead_to_the_worktree_but_not_those_in_an_agents_settings(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    ignored = ".env\nlocal.yml\nkey.json\nnew.db\n.claude\n"
    repo, top = (
        make_repository(tmp_path / "shop", {"src/a": "", ".gitignore": ignored}),
        tmp_path / "worktree",
    )
    text = "A={0}/src\r\nB='{1}/src/a'\r\nKEY={2}/key.json\r\nDB=sqlite:///{0}/new.db\r\n"
    theirs, names = text.format(repo, "$HOME/shop", repo), [".env", "local.yml", ".claude/settings.json"]
    write(repo, dict.fromkeys([*names, "key.json"], theirs.encode()))
    scratch.make(str(repo), sh("git rev-parse HEAD", repo, None), top, names)
    ours = text.format(top, top, repo)
    assert [(top / name).read_bytes().decode() for name in names] == [ours, ours, theirs]
    (top / "key.json").touch()
    assert not copies.is_changed(bytes(repo) + b"/", bytes(top) + b"/", b".env")


def test_outside_a_virtual_environment_pip_installs_for_the_job_alone(paths, env, tmp_path):
    lend_pip(tmp_path / "lent")
    write(Path(paths.repo), {"pyproject.toml": ""})
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to(os.path.realpath(sys.executable))
    env |= {"PATH": f"{tmp_path}/bin:{env['PATH']}", "PYTHONPATH": f"{tmp_path}/lent"}
    ours = Repointer(paths).apply(env)
    # A failure must not reach the machine's own Python.
    confined = f"bwrap --ro-bind / / --dev /dev --bind {tmp_path} {tmp_path} env TMPDIR={tmp_path}"
    assert sh(f"{confined} {wheel(tmp_path)} && pad", paths.worktree, ours) == "padded"
    assert list(Path(paths.installs).rglob("pad.py"))
    assert sh("python3 -c 'import pad' || echo missing", paths.worktree, env) == "missing"


def test_a_job_under_direnv_with_an_editable_install_and_npm_link(user):
    cli = '{"name": "shop", "version": "1.0.0", "bin": {"shop": "cli.js"}}'
    envrc = "source .venv/bin/activate\nPATH_add scripts\nexport ROOT=$PWD PYTHONPATH=$PWD/lib\n"
    script(user.repo / "scripts/total", "#!/bin/sh\necho 1\n")
    script(user.repo / "cli.js", "#!/bin/sh\necho 1\n")
    files = {"src/cart.py": "print(1)", "lib/tax.py": "print(1)", "total": "1\n", "package.json": cli}
    user.commit(files | {".envrc": envrc, ".gitignore": ".venv\n__pycache__\n"})
    packages = make_venv(user.repo / ".venv")
    lend_pip(packages)
    write(packages, {"shop.pth": f"{user.repo}/src\n"})
    user.env |= {"PATH": f"{user.folder}/npm/bin:{user.env['PATH']}", "PYTHONDONTWRITEBYTECODE": "1"}
    sh(f"npm_config_prefix={user.folder}/npm npm link --offline && direnv allow", user.repo, user.env)
    user.env |= json.loads(sh("direnv export json", user.repo, user.env))
    totals = 'echo $(python -m cart; python -m tax; total; shop; cat "$ROOT/total")'
    assert sh(totals, user.repo, user.env) == "1 1 1 1 1"

    log, edit = user.folder / "log", "sed -i.old s/1/2/ src/cart.py lib/tax.py scripts/total cli.js total"
    user.plain("a", f"{wheel(user.folder)} && {edit}")
    user.workflow(("work", "agent", {}), ("check", "check", {"run": [f"({totals}; pad) >> {log}; false"]}))
    job = user.run("a")
    write(user.repo, {"src/cart.py": "print(3)", "lib/tax.py": "print(3)", "total": "3\n"})
    before = byte_copy(user.repo)
    user.ends(job, "blocked")
    assert log.read_text().splitlines() == ["2 2 2 2 2", "padded", "1 1 1 1 1"]  # the job, and then the base
    log.unlink()
    user.text("bisect", job, "--", "sh", "-c", f"{totals} >> {log}; test $(total) = 1")
    assert set(log.read_text().splitlines()) == {"1 1 1 1 1", "2 2 2 2 2"}
    assert byte_copy(user.repo) == before


def test_a_new_worktree_has_what_lies_around_the_checkouts_files(user):
    instructions = [
        "CLAUDE.local.md",
        "AGENTS.override.md",
        "GEMINI.md",
        "QWEN.md",
        ".claude/skills/a/SKILL.md",
    ]
    user.commit({"api/a": "", ".gitignore": "*.md\n.claude\n"})
    write(user.repo / "api", dict.fromkeys(instructions, "Never touch the schema.\n"))
    write(user.folder, {"money/rate": "7\n"})
    user.configure(setup="sleep 3600 > /dev/null 2>&1 &")
    user.plain("a", f"cat {' '.join(instructions)} | wc -l > seen")
    job = user("run", "Work", "--agent", "a", "--check", "cat ../../money/rate", cwd=user.repo / "api")["id"]
    user.ends(job)
    assert int(user.files(job)["api/seen"]) == len(instructions)
    (ended,) = [
        step["title"] for step in user.steps(job) if step["title"].startswith("ended what the set-up")
    ]
    assert "sleep 3600" in ended
    parent = user.worktree(job).parent
    user("rm", job, "--yes")
    assert not parent.exists() and (user.folder / "money/rate").exists()
