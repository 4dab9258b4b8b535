"""The examples of docs/extending.md, as they stand there."""

import json
import re
from pathlib import Path

import pytest

from fixtures.site import Site

MANUAL = (Path(__file__).parents[2] / "docs/extending.md").read_text(encoding="utf-8")
EXAMPLES = "\n".join(re.findall(r"^```python\n(.*?)^```", MANUAL, re.DOTALL | re.MULTILINE))
STARS = "".join(
    f"<div class=stars id={name}><b>{name}</b> {''.join(f'<i data-n={n}>*</i> ' for n in range(1, 6))}</div>"
    for name in ("Food", "Service")
)
REVIEW = f"""{STARS}<button onclick="send('review','Thank you',{{food: Food.n || 0, service: Service.n}})">Send</button>
    <script>onclick = ({{target}}) => target.dataset.n && [...target.parentNode.querySelectorAll('i')].forEach(
        star => star.classList.toggle('lit', star.dataset.n <= (target.parentNode.n = target.dataset.n)))</script>"""
TOUR = """<div class='scrim tour'><div>Welcome aboard</div></div>
    <script>onkeydown = event => { if (event.key === 'Q') { post('toured', {}); q('.tour').remove() } }</script>"""


@pytest.fixture
def run(unstuck):
    def run(site, steps, source=EXAMPLES):
        (unstuck.folder / "shop.py").write_text(source)
        return unstuck("run", unstuck.write(site, steps), "--json", env={"UNSTUCK_EXTENSIONS": "shop.py"})

    return run


def test_a_tactic_sends_nothing_and_a_driver_works_the_widget_that_is_named(run):
    steps = '[{fill: Service, with: "4"}, {click: Send, expect: Thank you}]'
    with Site({"/": REVIEW + TOUR}) as site:
        done = run(site, steps)
        assert done.returncode == 0 and site.writes == [{"to": "review", "food": "0", "service": "4"}], done.stderr
        assert json.loads(done.stdout)["incidents"][0]["tried"][-1]["strategy"] == "end_tour"
        # Its case outlives the extension.
        site.load(
            {"/": REVIEW + TOUR.replace("Welcome aboard", "<button onclick=\"q('.tour').remove()\">Close</button>")}
        )
        assert run(site, steps, EXAMPLES.replace("@tactic", "# ")).returncode == 0


def test_a_value_that_the_widget_does_not_show_stops_the_run_and_is_sent_once(run):
    saves_and_stays_dark = "<script>onclick = () => post('rate', {})</script>"
    with Site({"/": REVIEW + saves_and_stays_dark}) as site:
        done = run(site, '[{fill: Service, with: "4", timeout: 2}, {click: Send, expect: Thank you}]')
    assert done.returncode in (1, 3) and 'holds "0"' in done.stderr and site.writes == [{"to": "rate"}]


def test_added_words_find_a_renamed_button_and_a_refusal(run):
    page = """<button onclick="send('stow','Put away')">Shelve</button><button onclick="send('other','Put away')">Lend</button>
        <button onclick="post('mail', {}).then(() => this.after(' Your letter bounced'))">Mail</button>"""
    with Site({"/": page}) as site:
        done = run(site, "[{click: Stow, expect: Put away}, {click: Mail}]")
    assert [each["to"] for each in site.writes] == ["stow", "mail"], done.stderr
    assert done.returncode and "bounced" in json.loads(done.stdout)["reason"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"covered", doing', '"stuck", doing', r"shop.py:4.*Give any of: covered"),
        ("import Area, tactic", "import Area tactic", r"shop.py:1.*SyntaxError"),
        ('stars.find("i")', 'stars.find("i[")', r"shop.py:1\d.*not a valid selector"),
    ],
)
def test_a_fault_in_an_extension_names_its_line(run, old, new, said):
    with Site({"/": REVIEW}) as site:
        done = run(site, '[{fill: Service, with: "4"}]', EXAMPLES.replace(old, new))
    assert done.returncode == 2 and re.search(said, done.stderr, re.DOTALL), done.stderr
