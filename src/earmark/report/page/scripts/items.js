// An item is one entry of the list: a short sample, or one turn of a long recording.

const isWrong = (answer) => Boolean(answer.outcome || answer.wrong || answer.edits?.length);
const referenceOf = (row) => (row.referenceWords ??= row.words ? row.words.split(" ") : []);

// One system's answer in one turn. Its edits are unpacked only when they are needed.
class TurnAnswer {
  constructor(answer, number, from) {
    this.system = answer.system;
    this.live = answer.live;
    this.steps = answer.steps[number];
    this.written = answer.written[number];
    this.from = from;
  }

  get edits() {
    if (this.unpacked) return this.unpacked;
    const words = this.written.split(" ").values();
    let place = this.from;
    this.unpacked = [];
    for (const kind of this.steps) {
      if (kind !== ".") this.unpacked.push([place, kind, kind === "d" ? "" : words.next().value]);
      if (kind !== "i") place++;
    }
    return this.unpacked;
  }
}

function itemsOf(row) {
  if (row.timeline) return windowsOf(row);
  if (!row.turns) return [{ row, from: 0, to: Infinity, answers: row.answers, marks: row.marks ?? [], suspect: row.suspect }];
  const size = referenceOf(row).length;
  const items = row.turns.map((turn, number) => {
    const to = row.turns[number + 1]?.from ?? Infinity;
    const answers = row.answers.map((answer) => (answer.steps ? new TurnAnswer(answer, number, turn.from) : answer));
    return { row, turn, number, from: turn.from, to: Math.min(to, size), answers, marks: [] };
  });
  const share = (spans, add) => {
    let at = 0;
    for (const span of spans.toSorted((a, b) => a[0] - b[0])) {
      while (at + 1 < items.length && items[at].to <= span[0]) at++;
      for (let n = at; items[n]?.from < span[1]; n++) add(items[n], span);
    }
  };
  share(row.marks ?? [], (item, span) => item.marks.push(span));
  share(row.suspect ?? [], (item, span) => (item.suspect ??= []).push(span));
  if (row.suspect && !row.suspect.length) items.forEach((item) => (item.suspect = []));
  return items;
}

function runsOf(item, answer) {
  const reference = answer.words === undefined ? referenceOf(item.row) : answer.words.split(" ");
  return runs(reference, answer.edits, item.from, Math.min(item.to, reference.length));
}

const referenceIn = (item) => (item.referenceText ??= joined(referenceOf(item.row).slice(item.from, item.to)));
const covers = (spans, place) => spans?.some(([start, stop]) => start <= place && place < stop);

// An added word spoils a span only inside it, or as a digit beside it.
function spoils(item, [place, kind, word]) {
  if (kind !== "i") return covers(item.marks, place);
  const [before, after] = [covers(item.marks, place - 1), covers(item.marks, place)];
  return (before && after) || (/\d/.test(word) && (before || after));
}

function disagree(item) {
  if (!item.turn) return item.row.spread > 0;
  if (item.row.timeline) return new Set(item.answers.map((a) => `${a.stretches} ${a.turns.map((turn) => turn[3])}`)).size > 1;
  return new Set(item.answers.filter((answer) => answer.edits).map((answer) => String(answer.edits))).size > 1;
}

const SHOWS = {
  wrong: (item, answers) => answers.some((answer) => (item.row.unreferenced ? answer.outcome : isWrong(answer))),
  key: (item, answers) => answers.some((answer) => answer.edits?.some((edit) => spoils(item, edit))),
  disagree,
  suspect: (item) => item.suspect,
  audio: (item) => item.row.audio,
  cut: (item, answers) => answers.some(isCut),
  missing: (item, answers) => answers.some((answer) => answer.live?.missing),
  late: (item, answers) => answers.some((answer) => answer.live?.late),
};

const isAligned = (item, answer, view) => (item.turn ? answer instanceof TurnAnswer : answer.edits && !view.raw);

// Whether the query is in a text that the item's card shows.
function holds(item, answers, view, wanted, words) {
  const { row } = item;
  const has = (text) => Boolean(text) && text.search(wanted) >= 0;
  if ([row.id, row.truth, item.turn?.speaker, ...Object.values(row.about)].some(has)) return true;
  if (item.turn && has(item.turn.written ?? referenceIn(item))) return true;
  const lacking = words.filter((word) => referenceIn(item).search(word) < 0);
  return answers.some((answer) => {
    if (has(answer.parsed) || has(answer.heard)) return true;
    if (!isAligned(item, answer, view)) return has(answer.reply);
    if (answer.outcome && has(answer.reply)) return true;
    // Most diffs lack one of the query's words, which is far quicker to see than to build them.
    answer.written ??= answer.edits.map((edit) => edit[2]).join(" ");
    if (answer.words === undefined && lacking.some((word) => answer.written.search(word) < 0)) return false;
    const all = runsOf(item, answer);
    return READINGS.some((skipped) => has(joined(all.filter((run) => run.kind !== skipped).flatMap((run) => run.words))));
  });
}

// The items that a view's filters leave, each with the answers to show, in the view's order.
function select(data, view) {
  const query = view.search.trim();
  const wanted = query && pattern(query);
  const words = (query.match(/[\p{sc=Latin}\p{sc=Cyrillic}]+|\d/gu) ?? []).map(pattern);
  const system = data.systems.indexOf(view.system);
  const visible = (answers) => (system < 0 ? answers : answers.filter((answer) => answer.system === system));
  const found = [];
  for (const row of data.rows) {
    if ((view.part && row.part !== view.part) || (view.condition && row.condition !== view.condition)) continue;
    const own = visible(row.answers);
    if (!own.length || (view.recording && row.id !== view.recording)) continue;
    if (view.outcome && !own.some((answer) => (answer.outcome ?? "ok") === view.outcome)) continue;
    const [delay, cuts] = [Math.max(-Number.MAX_VALUE, ...own.map(delayOf)), own.filter(isCut).length];
    if (view.slower && !(delay > Number(view.slower))) continue;
    const harm = system < 0 ? row.harm : (own[0].errors ?? own[0].edits?.length ?? Number(isWrong(own[0])));
    for (const item of (row.items ??= itemsOf(row))) {
      const answers = visible(item.answers);
      if (view.show && !SHOWS[view.show](item, answers)) continue;
      if (!query || holds(item, answers, view, wanted, words)) found.push({ item, answers, harm, delay, cuts, spread: row.spread });
    }
  }
  // The sort is stable, so a recording's turns stay together and in order.
  const collator = new Intl.Collator(undefined, { numeric: true });
  const byName = (a, b) => (a.item.row === b.item.row ? 0 : collator.compare(a.item.row.id, b.item.row.id));
  return found.sort(view.sort === "id" ? byName : (a, b) => b[view.sort] - a[view.sort]);
}
