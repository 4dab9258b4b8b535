"""What a diagnosis takes as evidence, and what only looks like it."""

import pytest

from fixtures.scenario import Run, Truth
from fixtures.site import Site

_SAVE = "{click: Save, timeout: 1}"
_CASES = {
    "a spinner": ("<div class=spinner style=height:20px></div>", _SAVE, "spinner", True),
    "a layout that is named like one": ("<div class=app-skeleton><a href=#>Home</a></div>", _SAVE, "spinner", False),
    "a box": ("<label><input type=checkbox> Late</label><button disabled>Save</button>", _SAVE, "not ticked", True),
    "a switch, for a missing field": (
        "<label><input type=checkbox role=switch> Late</label>",
        "{fill: Name, with: Ada, timeout: 1}",
        "not ticked",
        False,
    ),
    "a box, after a write": (
        "<label><input type=checkbox> Late</label><button onclick=\"post('save')\">Save</button>",
        "{click: Save, expect: Saved, timeout: 1}",
        "not ticked",
        False,
    ),
    "a text without keys": (
        "<label>Day <input></label><button disabled>Save</button>",
        f"{{fill: Day, with: '2027-01-02'}}, {_SAVE}",
        "keystrokes",
        True,
    ),
    "a native date": (
        "<label>Day <input type=date></label><button disabled>Save</button>",
        f"{{fill: Day, with: '2027-01-02'}}, {_SAVE}",
        "keystrokes",
        False,
    ),
    "a failed read": ("<script>fetch('/broken')</script><button disabled>Save</button>", _SAVE, "500", True),
    "a failed read, beside the form's own reason": (
        """<script>fetch('/broken')</script><p><label>Code <input oninput="q('i').hidden = false"></label>
        <i hidden style=color:red>Too short</i></p><button disabled>Save</button>""",
        f"{{fill: Code, with: a}}, {_SAVE}",
        "500",
        False,
    ),
}


@pytest.mark.parametrize(("page", "steps", "evidence", "counts"), _CASES.values(), ids=_CASES)
def test_an_alert_cites_only_what_bears_on_its_step(product, tmp_path, page, steps, evidence, counts):
    with Site({"/": f"<h1>Rota</h1>{page}", "/broken": {"status": 500, "body": ""}}) as site:
        (tmp_path / "task.yaml").write_text(f"start: {site.url}\nsteps: [{steps}]")
        result = product.solve(Run({}, [], Truth()), site.url, tmp_path).result
    assert (evidence in " ".join(result["incidents"][0]["evidence"]).replace(site.url, "")) == counts
