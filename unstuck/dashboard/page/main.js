// Picks the view from the URL hash.

let visit = 0;

async function route() {
  const mine = ++visit, isShown = () => mine === visit, [path, search] = location.hash.split('?'), [, kind, id] = path.split('/');
  const query = new URLSearchParams(search);
  const view = h('main', {id: 'view'});
  document.getElementById('view').replaceWith(view);
  if (report) return showRun(view, report.run, isShown);
  showProblem('');
  try {
    let {own, follows, fleet} = await api('runs?own');
    document.getElementById('to-fleet').hidden = !fleet;
    document.getElementById('to-live').hidden = !follows;
    for (const link of document.querySelectorAll('nav a')) link.ariaCurrent = link.hash === `#/${kind === 'job' ? 'runs' : kind || (follows ? '' : fleet ? 'fleet' : 'inbox')}` ? 'page' : null;
    document.title = 'unstuck';
    if (kind === 'run' && /^[\w-]+$/.test(id)) return await showRun(view, id, isShown, follows);
    if (fleet && (kind || 'fleet') === 'fleet') return await showFleet(view, isShown);
    if (kind === 'cases') return await showCases(view, id);
    if (kind === 'trouble') return await showTrouble(view);
    if (kind === 'runs') return await showJobs(view, query, isShown);
    if (kind === 'job') return await showJob(view, query, isShown);
    if (kind || !follows) return await showInbox(view, query, isShown);
    put(view, h('p.card.empty', {}, 'Starting the browser…'), h('input', {type: 'text', 'aria-label': 'Answer', placeholder: 'No question is open', disabled: true}));
    for (; !own && isShown(); await sleep(150)) ({own} = await api('runs?own'));
    if (isShown()) await showRun(view, own, isShown, follows);
  } catch (error) {
    showProblem(error.message);
  }
}

function setTheme(theme) {
  if (theme) document.documentElement.dataset.theme = localStorage.theme = theme;
}
document.getElementById('theme').addEventListener('click', () => {
  const isDark = (document.documentElement.dataset.theme || (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light')) === 'dark';
  setTheme(isDark ? 'light' : 'dark');
});
try { setTheme(localStorage.theme); } catch { /* A report opened from a file may have no storage. */ }
document.querySelector('nav').hidden = Boolean(report);
addEventListener('hashchange', route);
route();
