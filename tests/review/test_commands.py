"""`tell --line`, `diff --new`, `diff --against` and `review --agent`, through the real command line."""

from outlast.supervisor.client import review

from ..support.user import report, shell

CART = "".join(f"line {number}\n" for number in range(1, 21))


def to_review(user, job):
    with user.client.snapshot() as snapshot:
        return review.change_to_review(snapshot, job)


def test_a_comment_reaches_the_agent_with_its_code_and_the_next_diff_is_what_is_new(user):
    user.commit({"src/cart.py": CART, "other.txt": "one\n"})
    user.scripted("a", shell("sed -i 's/line 5$/print(5)/' src/cart.py; echo kept > kept.txt"), report())
    job = user.ends(user.run("a"))["id"]
    assert user.text("diff", job, "--new") == user.text("diff", job)
    assert "has no line 21" in user.refused("tell", job, "No", "--line", "src/cart.py:20-21")
    assert "src/cart.py has no line 21" in user.refused("tell", job, "No", "--line", "cart.py:21")
    assert "PATH:LINE" in user.refused("tell", job, "No", "--line", "src/cart.py")

    user.scripted("a", shell(f"sed -i /print/d src/cart.py; {user.gate()}"), report())
    user("tell", job, "Remove this", "--line", "cart.py:4-5", cwd=user.repo / "src")
    user.step(job, status="running", tool="shell")
    user("tell", job, "And say why", "--line", "kept.txt:1")
    user.open_gate()
    user.ends(job)
    assert "src/cart.py:4-5\n```\nline 4\nprint(5)\n```\nRemove this" in user.prompts("a")[1]

    user.commit({"other.txt": "two\n"})  # what a sync brings is no part of the job's work
    user("sync", job)
    user.ends(job)
    new = user.text("diff", job, "--new")
    assert "-print(5)" in new and "kept" not in new and "other.txt" not in new
    shown = to_review(user, job)
    assert (shown.round, [each.comment.place for each in shown.comments]) == (
        2,
        ["src/cart.py:4-5", "kept.txt:1"],
    )

    user.scripted("b", shell("echo theirs > kept.txt"), report())
    other = user.ends(user.run("b"))["id"]
    against = user.text("diff", job, "--against", other)
    assert "-theirs\n+kept" in against and "-line 5" in against


def test_what_a_sync_brings_into_the_reviewed_files_is_not_new(user):
    names = ("both", "conflict", "ours-renamed", "theirs-renamed", "undone")
    user.commit({name: CART.replace("line", name) for name in names})
    user.plain("a", f"sed -i 's/ 5$/ reviewed/' {' '.join(names)}; mv ours-renamed ours-moved")
    job = user.ends(user.run("a"))["id"]
    user.plain("a", "sed -i 's/ 10$/ new/' both; sed -i 's/reviewed/5/' undone")
    user("tell", job, "More", "--line", "both:1")
    user.ends(job)

    user.git("mv", "theirs-renamed", "theirs-moved")
    user.commit(
        {name: CART.replace("line", name).replace(" 20", " BASE") for name in names if name != names[3]}
    )
    user.commit({"conflict": CART.replace("line", "conflict").replace(" 5\n", " BASE\n")})
    user.plain("a", "sed -i -E '/^(<{7}|={7}|>{7})/d; s/reviewed/resolved/' conflict")
    user("sync", job)
    user.ends(job)
    lines = user.text("diff", job, "--new").splitlines()
    assert [line for line in lines if line[0] in "+-" and line[1] not in "+-"] == [
        *("-both 10", "+both new"),
        *("-conflict reviewed", "+conflict resolved"),
        *("-undone reviewed", "+undone 5"),
    ]
    shown = to_review(user, job).since_review
    assert [(each.path, each.added) for each in shown] == [("both", 1), ("conflict", 1), ("undone", 1)]


def test_a_fresh_agent_reviews_finished_work_and_its_findings_go_back_as_comments(user):
    user.scripted("a", shell("printf 'one\\ntwo\\n' > a.txt"), report())
    job = user.ends(user.run("a", "--check", "test -e a.txt"))["id"]
    user.scripted("b", report("pass", "Right."))
    user("review", job, "--agent", "b")
    shown = user.ends(job)
    assert (shown["checks"], shown["agent"], shown["result"]) == ("passed", "a", "Finished.")
    assert "+two" in user.prompts("b")[0]

    (user.folder / "outside.txt").write_text("not the job's\n")
    findings = (
        f"One fault.\n- `{user.worktree(job)}/a.txt:2`: Should be three.\n{user.folder}/outside.txt:1: Look."
    )
    user.scripted("b", report("fail", findings))
    user.scripted("a", shell("sed -i s/two/three/ a.txt"), report())
    user("review", job, "--agent", "b")
    assert user.ends(job)["checks"] == "passed"
    assert user.files(job) == {"a.txt": "one\nthree\n"}
    told = user.prompts("a")[-1]
    assert "a.txt:2\n```\ntwo\n```\nShould be three." in told and "not the job's" not in told
    assert [(each.agent, each.comment.place) for each in to_review(user, job).comments] == [("b", "a.txt:2")]

    user("tell", job, "And four", "--line", "a.txt:2")
    user.ends(job)
    user.text("export", job, "--format", "bundle", "-o", user.folder / "job.bundle")
    user("rm", job, "--yes")
    copy = user("import", user.folder / "job.bundle")["id"]
    assert [each.comment.text for each in to_review(user, copy).comments] == ["And four"]


def test_every_kind_of_file_is_one_entry_with_its_lines(user):
    user.commit({"old.py": CART, "run.sh": "x\n", "link": "a\nb\n", "gone": "g\n", "dos": "a\r\nb\r\n"})
    key = "-----BEGIN PRIVATE KEY-----\\nabc\\ndef\\n-----END PRIVATE KEY-----\\nafter\\n"
    script = f"""mv old.py 'new name.py'; echo more >> 'new name.py'; chmod +x run.sh; rm link gone; ln -s run.sh link
        printf 'a\\r\\nc\\r\\n' > dos; printf '\\0\\1' > picture; printf 'diff --git a b\\n@@ -1 +1 @@' > uv.lock
        printf -- '{key}' > key; touch empty"""
    user.plain("a", script)
    files = to_review(user, user.ends(user.run("a"))["id"]).whole
    assert [(f.path, f.old_path, f.kind, f.added, f.removed, f.remark, f.generated) for f in files] == [
        ("dos", None, "changed", 1, 1, "", False),
        ("empty", None, "added", 0, 0, "", False),
        ("gone", None, "deleted", 0, 1, "", False),
        ("key", None, "added", 5, 0, "", False),
        ("link", None, "changed", 1, 2, "symbolic link, no newline at the end", False),
        ("new name.py", "old.py", "renamed", 1, 0, "", False),
        ("picture", None, "added", 0, 0, "binary", False),
        ("run.sh", None, "changed", 0, 0, "executable", False),
        ("uv.lock", None, "added", 2, 0, "no newline at the end", True),
    ]
    assert files[0].new == ("a", "c")
    assert files[3].new == (*["[masked]"] * 4, "after")
