"""A small project with one bug, and its test."""

BUGGY = "def total(prices):\n    return sum(prices[1:])\n"
TEST = "from cart import total\n\n\ndef test_total():\n    assert total([2, 3]) == 5\n"
FIX = "sed -i.bak 's/prices\\[1:\\]/prices/' cart.py && rm cart.py.bak"
