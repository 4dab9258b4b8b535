"""Each control can be found by the role and the name that Chromium's own accessibility tree gives it."""

import asyncio

from fixtures.gallery import KITS, kinds_of, scenario
from fixtures.site import Site
from unstuck.agent.browser.launcher import Launcher
from unstuck.agent.page import script

ROLES = {"button", "link", "textbox", "searchbox", "spinbutton", "combobox", "checkbox", "switch", "radio", "slider"}
FINDS = """function (role, text) {
    const page = window[Symbol.for('unstuck')], {shown, hidden} = page.find({target: {role, text}, verb: 'extract'});
    // A widget may be found as the native field that it stands for.
    const drawn = this.getBoundingClientRect(), x = drawn.x + drawn.width / 2, y = drawn.y + scrollY + drawn.height / 2;
    const covers = ([left, top, width, height]) => x > left && x < left + width && y > top && y < top + height;
    const isThis = each => page.deref(each.ref) === this || (each.tag === 'select' && covers(each.box));
    return [...shown, ...hidden].some(isThis);
}"""
MARKUP = """
    <style>.b::before{content:"Berth "}.a::after{content:attr(data-n)}.u{text-transform:uppercase}</style>
    <label>Boat <input></label><label for=o>Owner</label><input id=o><label for=o>(full name)</label>
    <input placeholder=Skipper><input title=Flag><input aria-label=Draught placeholder=Metres type=number>
    <span id=x>Fee</span><span id=y hidden>in euros</span><input aria-labelledby="x y">
    <span id=z aria-label=Berth>B.</span><input aria-labelledby=z><input aria-labelledby=absent aria-label=Tonnage>
    <label>Moor for <select><option>2<option selected>3</select> nights <input type=checkbox></label>
    <label><input type=checkbox> Remind me <input value=4 aria-label=Days> days before</label>
    <label><input type=radio name=r><img alt=Sail></label><textarea aria-label=Remark>Late</textarea>
    <button><img alt=Print></button><button><svg width=9 height=9><title>Copy</title></svg></button>
    <button>Sa<b>ve</b><span hidden>d</span></button><button><div>New</div><div>boat</div></button>
    <button><span aria-hidden=true>ok</span> Launch</button><button><span aria-label=Lift>^</span></button>
    <button class=b>free</button><button class=a data-n=" list">Crew</button><button class=u>Hoist</button>
    <button title=Tow></button><button aria-label=Close>x</button><button id=s aria-labelledby="s x">Waive</button>
    <button>Pay<span style="visibility:hidden"> twice</span></button>
    <label for=l>Lock gate</label><button id=l></button>
    <input type=submit><input type=reset><input type=button value=Weigh><input type=image alt=Chart>
    <a href=/a><img alt=Home> page</a><a href=/b title=Tides><i>&nbsp;</i></a><a href=/c>Fees<br>due</a>
    <div role=checkbox aria-checked=false tabindex=0>Insured</div><div role=slider aria-label=Ballast>4</div>
    <p id=h><i slot=n>Anchor</i></p>
    <script>h.attachShadow({mode:'open'}).innerHTML='<button>Drop <slot name=n></slot>'</script>"""


async def misses(pages):
    """For each page, how many named controls it has, and the ones that their name does not find."""
    launcher, results = Launcher(), {}
    try:
        context = await launcher.new_context(fresh_connections=True)
        await context.add_init_script(script())
        tab = await context.new_page()
        cdp = await context.new_cdp_session(tab)
        for name, served in pages.items():
            with Site(served) as site:
                await tab.goto(site.url)
                await tab.get_by_role("button", name="Save", exact=True).wait_for()
                nodes = (await cdp.send("Accessibility.getFullAXTree"))["nodes"]
                controls = [each for each in nodes if each["role"]["value"] in ROLES and each["name"]["value"].strip()]
                results[name] = (len(controls), [miss for each in controls if (miss := await missed(cdp, each))])
    finally:
        await launcher.close()
    return results


async def missed(cdp, node):
    target = [node["role"]["value"], node["name"]["value"]]
    element = (await cdp.send("DOM.resolveNode", {"backendNodeId": node["backendDOMNodeId"]}))["object"]["objectId"]

    async def call(function, *args):
        options = {"objectId": element, "functionDeclaration": function, "arguments": [{"value": a} for a in args]}
        return (await cdp.send("Runtime.callFunctionOn", options))["result"]["value"]

    # The parts of a native date field are the browser's own, and out of every script's reach.
    is_browsers = await call("function () { return this.getRootNode().host?.localName === 'input' }")
    return None if is_browsers or await call(FINDS, *target) else target


def test_chromiums_name_finds_the_control():
    kits = {kit: scenario(kit, "form", kinds_of(kit)).runs[0].pages for kit in KITS}
    results = asyncio.run(misses({"markup": {"/": MARKUP}, **kits}))
    # A field's value is left out of a name on purpose, since the task may change it.
    assert [miss for _, lost in results.values() for miss in lost] == [["checkbox", "Remind me 4 days before"]]
    assert all(count >= 10 for count, _ in results.values())
