"""The trees that are written for a diff are the ones that git would write."""

import pytest
from outlast.supervisor.system.git import git
from outlast.supervisor.system.scratch_repository import ScratchRepository

MODES = {
    b"a.b": 0o100644,  # git sorts it before the folder a, and a0 after
    b"a/b": 0o100755,
    b"a/b.c/d": 0o100644,
    b"a0": 0o120000,
    b"a-/x": 0o100644,
    b"only/folders/on/the/way": 0o100644,
    b"only/module": 0o160000,
    b"\xff odd\n": 0o100644,
}


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
@pytest.mark.parametrize("modes", [MODES, {}])
def test_a_tree_is_the_one_that_git_writes(tmp_path, algorithm, modes):
    lender, folder = tmp_path / "lender", tmp_path / "scratch"
    git(tmp_path, "init", f"--object-format={algorithm}", "lender")
    blob = git(lender, "hash-object", "-w", "--stdin", input=b"borrowed").decode().strip()
    listing = b"".join(b"%o %s\t%s\0" % (mode, blob.encode(), path) for path, mode in modes.items())
    git(lender, "update-index", "-z", "--index-info", input=listing)
    folder.mkdir()

    repository = ScratchRepository(folder, str(lender), algorithm)
    tree = repository.add_tree((path, mode, blob) for path, mode in modes.items())

    def ask(*words):
        return git(folder, *words, env={"GIT_DIR": str(folder)})

    assert ask("ls-tree", "-rz", "--name-only", tree).split(b"\0")[:-1] == sorted(modes)
    assert ask("cat-file", "blob", blob) == b"borrowed"
    assert tree == git(lender, "write-tree").decode().strip()
