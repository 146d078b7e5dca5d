"""The Review view's keys, in a change of many files."""

import statistics
import time

from tests.support.user import PROGRAM

from .rig import Row, percentile, timed
from .terminal import terminal

LINES = 100  # changed in each file: a quarter removed, and the rest added
FUNCTION = '''def price_{file}_{number}(items, rate={rate}):
    """What the items cost."""
    total = sum(item.cents for item in items)
{more}    return round(total * (1 + rate / 100))


'''
MORE = '    if total < 0:\n        raise ValueError("a total is never below zero")\n'
PAGE_DOWN = "\x1b[6~"


def module(file, *, changed):
    parts = {"file": file, "rate": 21, "more": MORE} if changed else {"file": file, "rate": 19, "more": ""}
    return "".join(FUNCTION.format(number=number, **parts) for number in range(LINES // 4))


def run(rig):
    files = max(rig.files // 10, 20)
    with rig.user() as user:
        names = [f"shop/m{file:04}.py" for file in range(files)]
        user.commit({name: module(file, changed=False) for file, name in enumerate(names)})
        (user.folder / "new/shop").mkdir(parents=True)
        for file, name in enumerate(names):
            (user.folder / "new" / name).write_text(module(file, changed=True))
        user.plain("a", f"cp -r {user.folder}/new/shop .")
        job = user.ends(user.run("a"))["id"]

        start = time.perf_counter()
        with terminal(user, PROGRAM, "review", str(job)) as screen:
            screen.expect(rf"0 of {files:,} viewed · \+{files * LINES * 3 // 4:,} -{files * LINES // 4:,}")
            opening = (time.perf_counter() - start) * 1000
            screen.rest(2)

            def press(key):
                """Each of these keys draws the cursor somewhere else, or the diff around it."""
                screen.rest(0.15)
                return timed(lambda: (screen.press(key), screen.expect(r"▌|\d [-+] ")))

            screen.press("/raise\r")
            screen.rest(1)
            keys = ["n", "j", "]", PAGE_DOWN, "+", "}", " ", "G", "g"]
            turns = [[press(key) for key in keys] for _ in range(max(rig.samples // 4, 3))]
        yield Row(f"Opening Review on {files:,} files and {files * LINES:,} changed lines", opening)
        slowest = max(map(statistics.median, zip(*turns, strict=True)))
        yield Row("Key to paint there: the slowest of nine keys", slowest, most=30)
        yield Row(
            "All nine at the 95th percentile", percentile([each for turn in turns for each in turn], 95)
        )
