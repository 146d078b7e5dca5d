"""A small shop's repository, and four jobs on it. The agent programs are real, and the model's replies are these."""

from outlast.supervisor.client import new_job

from tests.support import model as m
from tests.support.user import User, until

CHECK = "python -m pytest -q --color=yes --tb=no"

FILES = {
    "README.md": "# Shop\n\nCarts, receipts and refunds. All amounts are whole cents.\n",
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1.3.2"\n',
    "shop/__init__.py": "",
    "shop/util.py": '''\
def euros(cents: int) -> str:
    """Such as "12.50"."""
    return f"{cents // 100}.{cents % 100:02}"
''',
    "shop/cart.py": '''\
"""What a customer is about to buy."""

from dataclasses import dataclass, field

FREE_SHIPPING_FROM = 5_000
SHIPPING = 490


@dataclass(frozen=True)
class Item:
    name: str
    cents: int
    quantity: int = 1


@dataclass
class Cart:
    items: list[Item] = field(default_factory=list)

    def subtotal(self) -> int:
        return sum(item.cents * item.quantity for item in self.items)

    def shipping(self) -> int:
        return 0 if self.subtotal() >= FREE_SHIPPING_FROM else SHIPPING

    def total(self) -> int:
        return self.subtotal() + self.shipping()
''',
    "shop/receipt.py": """\
from .cart import Cart
from .util import euros


def receipt(cart: Cart) -> str:
    lines = [f"{item.name:20}{euros(item.cents * item.quantity):>8}" for item in cart.items]
    return "\\n".join([*lines, f"{'Total':20}{euros(cart.total()):>8}"])
""",
    "tests/test_cart.py": """\
from shop.cart import Cart, Item


def test_shipping_is_free_from_fifty_euros():
    assert Cart([Item("Kettle", 4_999)]).total() == 5_489
    assert Cart([Item("Kettle", 5_000)]).total() == 5_000
""",
}
COUPONS = '''\
"""Codes that take a share off a cart."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class Coupon:
    code: str
    percent: int
    expires: date

    def discount(self, cents: int) -> int:
        return cents * self.percent // 100 if date.today() <= self.expires else 0
'''
COUPON_TEST = """\
from datetime import date

from shop.cart import Cart, Item
from shop.coupons import Coupon


def test_a_coupon_takes_its_share_off():
    cart = Cart([Item("Kettle", 8_000)], Coupon("SPRING", 25, date.max))
    assert cart.total() == 6_000
"""
REFUNDS = '''\
from .cart import Cart, Item


def refund(cart: Cart, returned: Item) -> int:
    """What the customer paid, less what the rest would have cost."""
    kept = Cart([item for item in cart.items if item != returned])
    return cart.total() - kept.total()
'''
REFUND_TEST = """\
from shop.cart import Cart, Item
from shop.refunds import refund


def test_a_returned_item_is_paid_back():
    mug = Item("Mug", 1_200)
    assert refund(Cart([Item("Kettle", 4_500), mug]), mug) == 1_200
"""
QUESTION = {
    "question": "A return takes the order below free shipping. Who pays the 4.90?",
    "header": "Shipping",
    "multiSelect": False,
    "options": [
        {"label": "The shop", "description": "Refund the item's whole price"},
        {"label": "The customer", "description": "Take the shipping off the refund"},
    ],
}


def edit(path: str, old: str, new: str) -> m.Step:
    return m.call(claude=("Edit", {"file_path": path, "old_string": old, "new_string": new}))


def start(user: User, agent: str, goal: str) -> int:
    return new_job.start(user.client, user.repo, new_job.JobOptions(goal=goal, agent=agent)).jobs[0]


def finished(user: User, model: m.Model) -> int:
    cart = "shop/cart.py"
    model.play(
        "claude",
        m.say("I'll keep coupons in a module of their own.") + m.read(cart),
        m.write("shop/coupons.py", COUPONS),
        edit(cart, "FREE_SHIPPING_FROM = 5", "from .coupons import Coupon\n\nFREE_SHIPPING_FROM = 5"),
        edit(cart, "list)\n", "list)\n    coupon: Coupon | None = None\n"),
        edit(
            cart,
            "    def total(self) -> int:\n        return self.subtotal() +",
            "    def discount(self) -> int:\n"
            '        print("coupon:", self.coupon)\n'
            "        return self.coupon.discount(self.subtotal()) if self.coupon else 0\n\n"
            "    def total(self) -> int:\n        return self.subtotal() - self.discount() +",
        ),
        m.write("tests/test_coupons.py", COUPON_TEST),
        m.shell("git mv shop/util.py shop/money.py && sed -i 's/\\.util/.money/' shop/receipt.py"),
        m.shell("sed -i 's/Carts, /Carts, coupons, /' README.md"),
        m.shell(CHECK),
        m.mcp("report", verdict="pass", summary="A cart takes one coupon.", message="Add coupon codes"),
    )
    return user.ends(start(user, "claude", "Add coupon codes"))["id"]


def asking(user: User, model: m.Model) -> int:
    model.play(
        "claude",
        m.say("I'll see how an order's total is made up.")
        + m.read("shop/cart.py")
        + m.read("shop/receipt.py"),
        m.say("A refund can be the order's total, less that of what the customer keeps.")
        + m.write("shop/refunds.py", REFUNDS),
        m.write("tests/test_refunds.py", REFUND_TEST),
        m.shell(CHECK),
        m.say("The refund is 4.90 short: without the mug, the order is no longer **shipped for free**.")
        + m.call(claude=("AskUserQuestion", {"questions": [QUESTION]})),
    )
    return user.request(start(user, "claude", "Refund part of an order"))["job"]


def pushing(user: User, model: m.Model) -> int:
    model.play(
        "codex",
        m.shell("sed -i 's/1.3.2/1.4.0/' pyproject.toml"),
        m.shell(CHECK),
        m.say("The version is raised and the tests pass.") + m.shell("git push origin HEAD:release-1.4"),
    )
    return user.request(start(user, "codex", "Release 1.4.0"))["job"]


def running(user: User, model: m.Model) -> int:
    model.play("claude", m.write("bench.py", "import time\n\ntime.sleep(600)\n"), m.shell("python bench.py"))
    job = start(user, "claude", "Speed up the receipts")
    until(lambda: user.steps(job, title="python bench.py", status="running"))
    return job
