// A run's state, built from its trace events.

const MAX_READINGS = 240;

class RunModel {
  constructor(id) {
    Object.assign(this, {id, task: '', outline: [], current: null, url: '', at: 0, done: 0, live: false, parked: null, ending: null});
    Object.assign(this, {steps: new Map(), rounds: new Map(), reached: 0, readings: [], alerts: [], notes: [], taught: [], drifts: [], warnings: [], items: [], thoughts: [], subgoals: [], question: null, picture: null});
    // `played` has each step as it ran. `prompt` is a browser dialog or a list that the page has opened for the operator.
    Object.assign(this, {played: [], transcript: [], refusal: null, prompt: null, outcome: null, mode: ''});
  }

  get status() {
    if (this.parked) return 'parked';
    if (this.outcome?.status === 'settled' || (this.mode === 'shell' && this.ending)) return this.outcome?.status === 'settled' ? 'settled' : 'closed';
    return this.ending?.status || (!this.live ? 'killed' : this.question ? 'asking' : 'running');
  }

  // The fraction of the task that is done, weighting each outermost loop by its iterations.
  get progress() {
    const starts = this.outline.filter(line => !line.depth).map(line => line.step);
    const index = starts.findLastIndex(step => step <= this.reached), start = starts[index], end = starts[index + 1] ?? this.outline.length + 1;
    if (this.status === 'passed' || index < 0) return Number(this.status === 'passed');
    const {done = 0, of = 1} = this.rounds.get(start) || {}, weight = line => line.step > start && line.step < end ? of : 1;
    const total = lines => lines.reduce((sum, line) => sum + weight(line), 0);
    return (this.reached - 1 + done * (end - start - 1)) / total(this.outline);
  }

  take(entry) {
    this.at = entry.at;
    const open = this.alerts.findLast(alert => alert && !alert.closed);
    switch (entry.type) {
      case 'started': [this.task, this.outline, this.mode] = [entry.task, entry.outline, entry.mode || '']; break;
      case 'began': [this.current, this.reached] = [entry, entry.step]; break;
      case 'round': this.rounds.set(entry.step, entry); break;
      case 'plan': this.subgoals = entry.operators; break;
      case 'step':
        this.played.push(entry);
        // A line of the shell that comes after the task's last step.
        if (entry.step > this.outline.length && this.mode === 'shell') this.outline.push({step: entry.step, action: entry.action});
        if (this.isPaused) this.say(`${entry.status === 'passed' ? 'ok' : entry.status}  ${entry.action}`);
        this.steps.set(entry.step, {action: entry.action, status: entry.status, times: (this.steps.get(entry.step)?.times || 0) + 1});
        this.done += entry.step > 0 && entry.status !== 'failed';
        [this.current, this.subgoals, this.taught, this.notes] = [null, [], [], []];
        break;
      case 'event':
        this.url = entry.url;
        if (this.readings.push({...entry.scores, ...this.mismatch !== undefined && {confidence_mismatch: this.mismatch}}) > MAX_READINGS) this.readings.shift();
        break;
      case 'alert': this.alerts[entry.number] = {...entry.incident, number: entry.number, pictures: {}, version: 0}; break;
      case 'closed': this.change(this.alerts[entry.number], {...entry.incident, number: entry.number, closed: true}); break;
      case 'trying':
        this.change(open, {case: entry.case ?? open?.case, tried: [...open?.tried || [], {strategy: entry.strategy, detail: entry.detail, worked: null}]});
        break;
      case 'tried':
        this.subgoals = [];
        this.change(open, {tried: [...open?.tried.slice(0, -1) || [], entry]});
        break;
      case 'picture':
        this.picture = entry.name;
        this.change(this.alerts[entry.number], {pictures: {...this.alerts[entry.number]?.pictures, [entry.moment]: entry.name}});
        break;
      case 'question': this.question = entry; break;
      case 'answered': [this.question, this.notes, this.refusal, this.prompt] = [null, [], null, null]; break;
      case 'refused': this.refusal = entry; if (this.isPaused) this.say(entry.text); break;
      case 'paused': case 'unpaused': this.isPaused = entry.type === 'paused'; break;
      case 'shell': this.say(...entry.lines); break;
      case 'dialog': this.prompt = entry.style ? entry : null; break;
      case 'options': this.prompt = entry; break;
      case 'thought':
        if (this.thoughts.push(entry.text) > MAX_READINGS) this.thoughts.shift();
        if (entry.residual !== null) this.mismatch = Math.abs(entry.residual) / 2;
        break;
      case 'item': this.items.push(entry); break;
      case 'warning': this.warnings.push(entry.text); break;
      case 'drift': this.drifts.push(entry); break;
      case 'taught': this.taught.push(entry.action); break;
      case 'note': this.notes.push(entry.text); break;
      case 'ended':
        [this.ending, this.current, this.question] = [entry, null, null];
        if (entry.screenshot) this.picture = 'failure.png';
    }
  }

  say(...lines) {
    this.transcript = [...this.transcript, ...lines.map(line => line.replace(/^ {9}/, '    '))].slice(-MAX_READINGS * 2);
  }

  change(alert, facts) {
    if (alert) Object.assign(alert, facts, {version: alert.version + 1});
  }
}
