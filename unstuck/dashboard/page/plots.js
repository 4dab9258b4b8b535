// One small plot for each detector. The dashed line is its voting threshold.

const FIRST_DETECTORS = ['state_invariance', 'repetition', 'z_score', 'progress'];
const TOP_SCORE = 2.5;

function plots(readings) {
  const names = [...new Set([...FIRST_DETECTORS, ...readings.flatMap(Object.keys)])];
  const x = index => (index / Math.max(readings.length - 1, 1) * 100).toFixed(2), y = score => (29 - Math.min(score, TOP_SCORE) / TOP_SCORE * 26).toFixed(2);
  return names.map(name => {
    const scores = readings.map(reading => reading[name] || 0), now = scores.at(-1) || 0;
    const line = scores.map((score, index) => `L${x(index)} ${y(score)}`).join('');
    const votes = scores.filter(score => score >= 1).length;
    return h('figure', {},
      h('figcaption', {}, h('span', {}, spaced(name)), h(now >= 1 ? 'b.warn' : 'span.soft', {}, now.toFixed(1))),
      svg('svg', {viewBox: '0 0 100 30', preserveAspectRatio: 'none', role: 'img', 'aria-label': `${spaced(name)}: ${counted(votes, 'vote')} in ${counted(scores.length, 'reading')}`},
        svg('path', {class: 'limit', d: `M0 ${y(1)}H100`}), svg('path', {class: 'score', d: `M-2 32V${y(scores[0] || 0)}${line}H102V32`})));
  });
}
