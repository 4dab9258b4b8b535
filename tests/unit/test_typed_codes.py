"""Which fields hold a code that a person's lesson must not keep."""

import pytest

from unstuck.core.task import Step, Target
from unstuck.human.lessons import _types_code

SECRET = ("Verification code", "Production verification code", "Tax portal one-time code", "Code for the admin area")
PLAIN = ("Post code", "Postal code", "Product code", "Sort code")


@pytest.mark.parametrize("label", [*SECRET, *PLAIN])
def test_only_a_harmless_kind_of_code_is_kept(label):
    assert _types_code(Step("fill", Target(label), "123456")) == (label in SECRET)
