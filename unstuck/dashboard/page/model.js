// A run's state, built from its trace events.

const MAX_READINGS = 240;

class RunModel {
  constructor(id) {
    Object.assign(this, {id, task: '', outline: [], current: null, url: '', at: 0, done: 0, live: false, parked: null, ending: null});
    Object.assign(this, {steps: new Map(), rounds: new Map(), reached: 0, readings: [], alerts: [], notes: [], taught: [], drifts: [], warnings: [], items: [], thoughts: [], subgoals: [], question: null, picture: null});
  }

  get status() {
    if (this.parked) return 'parked';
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
      case 'started': [this.task, this.outline] = [entry.task, entry.outline]; break;
      case 'began': [this.current, this.reached] = [entry, entry.step]; break;
      case 'round': this.rounds.set(entry.step, entry); break;
      case 'plan': this.subgoals = entry.operators; break;
      case 'step':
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
      case 'answered': [this.question, this.notes] = [null, []]; break;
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

  change(alert, facts) {
    if (alert) Object.assign(alert, facts, {version: alert.version + 1});
  }
}
