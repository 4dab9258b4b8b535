import json

import pytest

from fixtures.site import Site
from unstuck.heals import changes

TASK = """# Ships the orders.
start: ${base}/
steps:
  - for_each: [A-1, A-2]   # both
    as: order
    steps:
      # The row's own button.
      - click:
          text: Edit
          in: ${order}

        expect: Opened ${order}
  - {click: Next,   expect: Done}  # last
"""
HEALED = """# Ships the orders.
start: ${base}/
steps:
  - for_each: [A-1, A-2]   # both
    as: order
    steps:
      - {click: Reject, optional: true}
      # The row's own button.
      - click:
          {text: Modify, in: "${order}"}

        expect: Opened ${order}
  - {click: Continue,   expect: Done}  # last
"""


def test_a_recovery_becomes_an_edit_only_on_request_and_then_is_not_needed(unstuck):
    rows = "".join(
        f"<tr><td>{n}<td><button onclick=\"send('{n}','Opened {n}')\">Modify</button>" for n in ("A-1", "A-2")
    )
    wall = "<div class=scrim><div>We use cookies. <button onclick=\"conceal('.scrim')\">Reject</button></div></div>"
    path = unstuck.folder / "task.yaml"
    path.write_bytes(TASK.replace("\n", "\r\n").encode("utf-8-sig"))
    with Site({"/": f"<table>{rows}</table><button onclick=\"send('next','Done')\">Continue</button>{wall}"}) as site:
        first = unstuck("run", "task.yaml", "--var", f"base={site.url}")
        assert "+  - {click: Continue," in first.stderr and "+  - {click: Continue," in unstuck("heal").stdout
        assert path.read_text("utf-8-sig") == TASK
        unstuck("heal", "last", "--apply")
        assert path.read_bytes() == HEALED.replace("\n", "\r\n").encode("utf-8-sig")
        assert not unstuck("heal", "--apply").stdout
        second = unstuck("run", "task.yaml", "--var", f"base={site.url}", "--json")
    assert (
        json.loads(second.stdout)["incidents"] == []
        and [each["to"] for each in site.writes] == ["A-1", "A-2", "next"] * 2
    )


@pytest.mark.parametrize(
    ("name", "before", "target", "after"),
    [
        ("a.json", '{"steps": [{"click": "Next"}]}', "Next", '{"steps": [{"check": "A"}, {"click": "Go, \\"on\\""}]}'),
        ("a.yaml", "steps: [{click: Next}]", "Next", "steps: [{check: A}, {click: 'Go, \"on\"'}]"),
        ("a.yaml", "steps: [{click: Changed}]", "Next", None),
        (
            "a.py",
            "é = 1; row.locator('#x9').click()",
            "#x9",
            'é = 1; row.get_by_role("link", name="Go, \\"on\\"", exact=True).click()',
        ),
        ("a.py", "page.click('#x9', delay=1)", "#x9", """page.click('role=link[name="Go, \\\\"on\\\\""]', delay=1)"""),
        ("a.py", "page.locator(f'#{x}').click()", "#x9", None),
    ],
)
def test_only_the_literal_is_edited(tmp_path, name, before, target, after):
    (path := tmp_path / name).write_text(before)
    heal = {"file": str(path), "line": 1, "verb": "click", "target": target, "lead_in": [{"check": "A"}]}
    made = changes([heal | {"new_target": 'Go, "on"', "role": "link"}])
    assert [each.after for each in made] == [after] * bool(after)
