"""Tables that are not one plain <table>, and the grids of four libraries, are read whole."""

import json

import pytest

from fixtures.scenario import Run, Scenario, Truth

FLEX = "<style>.r,[role=row]{display:flex}.r>*,[role=row]>*{width:90px}</style><h1>Fees</h1>"
FEES = [{"Boat": "Tern", "Fee": "4"}, {"Boat": "Tern", "Fee": "9"}]
SMALL = {
    "controls and padding": """
        <style>.sr{position:absolute;width:1px;height:1px;overflow:hidden;clip:rect(0,0,0,0)}</style>
        <table><thead><tr><th><input type=checkbox><span class=sr>Select all</span><th>Boat<span class=sr> sorted</span>
        <th><th>Fee<th><span class=sr>Actions</span><tbody>
        <tr><td><input type=checkbox><td rowspan=2>Tern<td><td>4<span class=sr> euros</span>
        <td><button>&nbsp;<span class=sr>Open menu</span></button>
        <tr><td><input type=checkbox><td><td>9
        <td><button><span class=material-icons>more_vert</span></button></table>""",
    "a repeated header, and actions parked beside the page": """
        <table><thead><tr><th>Boat<th>Fee<tbody><tr><td>Tern<p style="position:relative;left:-9999em">Edit</p><td>4
        <tr><th>Boat<th>Fee<tr><td>Tern<td>9<tfoot><tr><th>Boat<th>Fee</table>""",
    "rows that are placed out of order": """
        <style>tbody{position:relative;display:block;height:60px}tbody tr{position:absolute}</style>
        <table><thead><tr><th>Boat<em role=tooltip style=opacity:0> and its flag</em><th>Fee<tbody>
        <tr style=top:30px><td>Tern<td>9<tr style=top:0><td>Tern<td><i style=font-size:0>Paid</i>4</table>""",
    "head and body apart": """
        <div><div><table><thead><tr><th>Boat<th>Fee</table></div>
        <div style="overflow:auto;max-height:200px"><table><tr><td>Tern<td>4<tr><td>Tern<td>9</table></div></div>""",
    "rows of divs": f"""{FLEX}<div><div class=r><b>Boat</b><b>Fee</b></div>
        <div><div class=r><i>Tern</i><i>4</i></div><div class=r><i>Tern</i><i>9</i></div></div></div>""",
    "one CSS grid": """<h1>Fees</h1><div style="display:grid;grid-template-columns:90px 90px">
        <b>Boat</b><b>Fee</b><i>Tern</i><i>4</i><i>Tern</i><i>9</i></div>""",
    "ARIA spans": f"""{FLEX}<div role=table>
        <div role=row><b role=columnheader>Boat</b><b role=columnheader>Fee</b></div>
        <div role=row><i role=rowheader aria-rowspan=2>Tern</i><i role=cell>4</i></div>
        <div role=row><i role=cell>9</i></div><div role=row><i role=cell aria-colspan=2>With tax</i></div></div>""",
}

# Too many rows and columns to be drawn at once. Neighbouring rows repeat all but their first cell.
COLUMNS = ["Boat", *(f"Week {number}" for number in range(1, 14))]
ROWS = [{"Boat": f"B-{row}"} | {name: f"{row // 3}.{name[5:]}" for name in COLUMNS[1:]} for row in range(130)]
DATA = f"""<h1>Fees</h1><div id=g style="height:420px;width:900px"></div>
    <script>const names={json.dumps(COLUMNS)},rows={json.dumps(ROWS)}</script>"""
# Each takes the options that differ between scrolling and paging.
LIBRARIES = {
    "AG Grid": """<script src=/npm/ag-grid-community/dist/ag-grid-community.min.js></script><script>
        agGrid.createGrid(g,{rowData:rows,rowSelection:{mode:'multiRow'},
        columnDefs:names.map((field,i)=>({field,pinned:i==0?'left':i==13?'right':null,filter:true})),%s})</script>""",
    "MUI": """<script src=/npm/bundles/mui-grid.js></script><script>
        showDataGrid(g,{rows:rows.slice(0,%s).map((row,id)=>({...row,id})),checkboxSelection:true,
        columns:names.map(field=>({field,width:170})),%s})</script>""",
    "Tabulator": """<link rel=stylesheet href=/npm/tabulator-tables/dist/css/tabulator.min.css>
        <script src=/npm/tabulator-tables/dist/js/tabulator.min.js></script>
        <script>new Tabulator(g,{data:rows,height:420,
        columns:names.map((field,i)=>({field,title:field,width:170,frozen:!i})),%s})</script>""",
    "DataTables": """<link rel=stylesheet href=/npm/datatables.net-dt/css/dataTables.dataTables.min.css>
        <script src=/npm/jquery/dist/jquery.min.js></script>
        <script src=/npm/datatables.net/js/dataTables.min.js></script><script>g.innerHTML='<table></table>';
        new DataTable(g.firstChild,{data:rows,order:[],columns:names.map(data=>({data,title:data})),%s})</script>""",
}
SCROLLING = {"AG Grid": "", "MUI": (100, ""), "Tabulator": "", "DataTables": "paging:false,scrollY:300,scrollX:true"}
PAGING = {
    "AG Grid": ("pagination:true,paginationPageSize:50", "Next Page"),
    "MUI": ((130, "initialState:{pagination:{paginationModel:{pageSize:50}}}"), "Go to next page"),
    "Tabulator": ("pagination:true,paginationSize:50,paginationCounter:'rows'", "Next"),
    "DataTables": ("pageLength:50", "Next"),
}
READ = {"extract": "fees", "table": "Boat"}


def check(product, page, steps, **truth):
    verdict = product.play(Scenario("grid", "", [Run({"/": page}, steps, Truth(**truth))]))
    assert verdict.verdict == "ok", f"{verdict.reason[:1500]}\n{verdict.runs[-1].stderr}"


@pytest.mark.parametrize("kind", SMALL)
def test_a_small_table_gives_only_its_data(product, kind):
    check(product, SMALL[kind], [READ], quiet=True, outputs={"fees": FEES})


def test_columns_chooses_and_insists(product):
    page = "<table><tr><th>Flag<th>FEE<th>Boat<tr><td>NL<td>4<td>Tern<tr><td>NL<td>9<td>Tern</table>"
    check(product, page, [READ | {"columns": ["Boat", "Fee"]}], outputs={"fees": FEES})
    check(product, page, [READ | {"columns": ["Owner"], "timeout": 1}], stops=True, says='no column "Owner"')


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_grid_that_scrolls_is_read_whole(product, library):
    # MUI's free grid shows at most 100 rows on a page.
    rows = ROWS[:100] if library == "MUI" else ROWS
    check(product, DATA + LIBRARIES[library] % SCROLLING[library], [READ], quiet=True, outputs={"fees": rows})


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_grid_with_pages_is_read_whole_or_warns(product, library):
    options, control = PAGING[library]
    page = DATA + LIBRARIES[library] % options
    check(product, page, [{"paginate": control, "steps": [READ]}], quiet=True, outputs={"fees": ROWS})
    check(product, page, [READ], says="read 50 of 130 rows")
