"""Never a false success: an effect must be new, a rejected write outweighs a thank-you, and pending work is awaited."""

import pytest

from fixtures.fake_page import Control, Line, Page, Reply
from tests.unit.agent.fake_run import (
    NEVER,
    after,
    clear_fields,
    native_dialog,
    navigate,
    play,
    post,
    show,
    text_field,
    together,
)

CLICK, CLICK_AND_EXPECT = "{click: Save}", "{click: Save, expect: Saved}"
SAVE = post("/save", then=show("Saved"))
THANKS = show("Saved", "good")
ARE_YOU_SURE = native_dialog("confirm", "Are you sure?", then=SAVE)


def form(on_save, *lines):
    return Page("Profile", [text_field("Name"), Control("Save", on_save)], [Line(text) for text in lines])


SUCCESSES = {
    "new text": (form(SAVE), CLICK_AND_EXPECT),
    "old text that is shown once more": (form(SAVE, "Saved"), CLICK_AND_EXPECT),
    "an accepted write with no expect": (form(post("/save")), CLICK),
    "a write that the page puts off": (form(after(1.5, post("/save"))), CLICK),
    "text on the next page": (
        {"/": form(post("/save", then=navigate("/done"))), "/done": Page("Profile", lines=[Line("Saved")])},
        CLICK_AND_EXPECT,
    ),
    "text in an alert": (form(post("/save", then=native_dialog("alert", "Saved"))), CLICK_AND_EXPECT),
    "a dialog that the step accepts": (form(ARE_YOU_SURE), "{click: Save, dialog: accept, expect: Saved}"),
    "an error that the step expects": (
        form(together(post("/save", Reply(422)), show("Name is required", "bad"))),
        "{click: Save, expect: Name is required}",
    ),
}


@pytest.mark.parametrize(("site", "steps"), SUCCESSES.values(), ids=SUCCESSES)
def test_a_real_effect_passes_with_one_write_and_no_alert(tmp_path, site, steps):
    played = play(tmp_path, site, steps)
    assert (played.result.status, played.symptoms, played.written) == ("passed", [], ["/save"])


# Each case: the site, the step, the symptom that is reported, and how many writes the site may receive.
FALSE_SUCCESSES = {
    "old text and a dead button": (form(None, "Saved"), CLICK_AND_EXPECT, "no_effect", 0),
    "old text and a write": (form(post("/save"), "Saved"), CLICK_AND_EXPECT, "unmet", 1),
    "other text": (form(post("/save", then=show("Queued"))), CLICK_AND_EXPECT, "unmet", 1),
    "not saved": (form(post("/save", then=show("Not saved"))), CLICK_AND_EXPECT, "objection", 1),
    "unsaved": (form(show("Unsaved changes")), CLICK_AND_EXPECT, "objection", 0),
    "an error message and no expect": (form(post("/save", then=show("Name is taken", "bad"))), CLICK, "objection", 1),
    "an error message beside an old thank-you": (
        form(post("/save", then=show("Name is taken", "bad")), "Saved"),
        CLICK_AND_EXPECT,
        "objection",
        1,
    ),
    "an error message beside a new thank-you": (
        form(post("/save", then=together(show("Saved"), show("Error: the card was declined", "bad")))),
        CLICK_AND_EXPECT,
        "objection",
        1,
    ),
    "an alert that refuses": (form(native_dialog("alert", "Error: no name")), CLICK, "objection", 0),
    "a thank-you and a 422": (form(together(THANKS, post("/save", Reply(422)))), CLICK_AND_EXPECT, "write_rejected", 1),
    "a thank-you and an error in a 200": (
        form(post("/save", Reply(body='{"ok": false}'), then=THANKS)),
        CLICK_AND_EXPECT,
        "write_rejected",
        1,
    ),
    "a thank-you and a late 422": (
        form(together(THANKS, post("/save", Reply(422, seconds=3)))),
        CLICK_AND_EXPECT,
        "write_rejected",
        1,
    ),
    "a thank-you and a 500": (form(together(THANKS, post("/save", Reply(500)))), CLICK_AND_EXPECT, "write_unknown", 1),
    "a thank-you and no reply yet": (
        form(together(THANKS, post("/save", NEVER))),
        "{click: Save, expect: Saved, timeout: 8}",
        "write_pending",
        1,
    ),
    "a write that is put off and rejected": (form(after(1.5, post("/save", Reply(422)))), CLICK, "write_rejected", 1),
    "a click with no effect": (form(None), CLICK, "no_effect", 0),
    "a dialog that no step answers": (form(ARE_YOU_SURE), CLICK, "objection", 0),
    "a page with status 500": (
        {"/": form(navigate("/next")), "/next": Page("Profile", status=500)},
        CLICK,
        "error_page",
        0,
    ),
    "an error page with status 200": (
        {"/": form(navigate("/next")), "/next": Page("Internal Server Error")},
        CLICK,
        "error_page",
        0,
    ),
}


@pytest.mark.parametrize(("site", "steps", "symptom", "writes"), FALSE_SUCCESSES.values(), ids=FALSE_SUCCESSES)
def test_a_false_success_does_not_pass(tmp_path, site, steps, symptom, writes):
    played = play(tmp_path, site, steps)
    assert (played.result.passed, played.symptoms[-1:], len(played.writes)) == (False, [symptom], writes)


def test_the_next_step_waits_for_a_pending_write(tmp_path):
    save = Control("Save", together(THANKS, post("/save", Reply(seconds=3))))
    page = Page("Profile", [save, Control("Publish", post("/publish"))])
    played = play(tmp_path, page, f"{CLICK_AND_EXPECT}, {{click: Publish}}")
    assert played.result.passed and played.written == ["/save", "/publish"]
    assert played.writes[1].at - played.writes[0].at >= 3


FIELDS = {
    "keeps the value": (str, [{"Name": "Ada Lovelace"}]),
    "cuts it short": (lambda text: text[:5], []),
    "drops it": (lambda text: "", []),
}


@pytest.mark.parametrize(("keeps", "sent"), FIELDS.values(), ids=FIELDS)
def test_a_form_is_sent_only_if_the_value_reads_back(tmp_path, keeps, sent):
    page = Page("Profile", [text_field("Name", keeps=keeps), Control("Save", SAVE)])
    played = play(tmp_path, page, f"{{fill: Name, with: Ada Lovelace}}, {CLICK_AND_EXPECT}")
    assert [each.form for each in played.writes] == sent
    assert (played.result.passed, set(played.symptoms)) == ((True, set()) if sent else (False, {"value_refused"}))


@pytest.mark.parametrize(("strict", "sent"), [(False, [{"Name": "Ada"}]), (True, [])])
def test_a_form_that_lost_a_value_is_not_sent_without_it(tmp_path, strict, sent):
    page = form(SAVE)
    page.on_load = after(1, clear_fields)
    played = play(tmp_path, page, f"{{fill: Name, with: Ada}}, {{wait: 2}}, {CLICK_AND_EXPECT}", strict=strict)
    assert (played.symptoms, [each.form for each in played.writes]) == (["value_lost"], sent)
    assert played.result.passed is not strict


SIGN_IN = "{fill: Password, with: opensesame}, {click: Sign in}"


def login_page(on_submit):
    return Page("Sign in", [text_field("Password", type="password"), Control("Sign in", on_submit)])


def test_a_login_page_is_no_success(tmp_path):
    home = Page("Home", [Control("Orders", navigate("/"))])
    site = {"/": login_page(post("/login", then=navigate("/home"))), "/home": home}
    played = play(tmp_path, site, f"{SIGN_IN}, {{click: Orders}}", strict=True)
    assert (played.result.passed, played.symptoms, played.written) == (False, ["login_page"], ["/login"])


@pytest.mark.parametrize("reply", [Reply(401), Reply(200)], ids=["401", "200 and the same form"])
def test_a_rejected_password_fails_and_is_not_tried_again(tmp_path, reply):
    played = play(tmp_path, login_page(post("/login", reply)), SIGN_IN)
    assert (played.result.passed, played.written) == (False, ["/login"])
