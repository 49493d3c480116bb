// A conversation: who speaks when, a minute to a card. A turn is [start, end, speaker, words, marks].

const COLOURS = ["#2b83c6", "#e08a00", "#1b9e77", "#c86fa8", "#d55e00", "#7a6fd0", "#8a9a2b", "#4fb3d9", "#a6761d", "#d6456b"];
const SHORTEST_STOP = 0.3; // In seconds. The key for the next error skips shorter differences.
const NOBODY = "no speaker named";

function windowsOf(row) {
  const sides = [row.timeline, ...row.answers.flatMap((answer) => [answer.turns, answer.stretches])];
  const numbers = new Map(row.turns.map(({ time }, number) => [Math.floor(time[0] / 60), number]));
  const [reference, ...others] = sides.map((spans) => {
    const shares = row.turns.map(() => []);
    for (const span of spans) {
      for (let minute = Math.floor(span[0] / 60); minute * 60 < Math.max(span[1], span[0] + 0.001); minute++) shares[numbers.get(minute)]?.push(span);
    }
    return shares;
  });
  return row.turns.map((turn, number) => {
    const [from, to] = turn.time;
    const text = (turns) => turns.filter(([start]) => start >= from).map(([, , speaker, words]) => `${speaker ?? ""} ${words}`).join(" ");
    const answers = row.answers.map((answer, n) => {
      const [turns, stretches] = [others[2 * n][number], others[2 * n + 1][number]];
      const wrong = stretches.length > 0 || turns.some((turn) => /[ws]/.test(turn[4]));
      return { system: answer.system, mapping: answer.mapping, turns, stretches, wrong, reply: text(turns) };
    });
    return { row, turn, number, from, to, answers, marks: [], reference: reference[number], referenceText: text(reference[number]) };
  });
}

// A system's speaker has the colour of the reference's speaker that it was matched to.
function colourOf(row, speaker, mapping) {
  row.speakers ??= [...new Set(row.timeline.map((turn) => turn[2]))];
  const name = !mapping ? speaker : Object.hasOwn(mapping, speaker) ? mapping[speaker] : undefined;
  const number = speaker === null ? -1 : row.speakers.indexOf(name);
  return number < 0 ? "var(--faint)" : COLOURS[number % COLOURS.length];
}

const nameOf = (speaker, mapping) => (speaker === null ? NOBODY : mapping && Object.hasOwn(mapping, speaker) && mapping[speaker] !== speaker ? `${speaker} (matches ${mapping[speaker]})` : speaker);

function track(turns, from, to, colour) {
  const make = (name) => document.createElementNS("http://www.w3.org/2000/svg", name);
  const svg = make("svg");
  svg.setAttribute("viewBox", `${from} 0 ${to - from} 1`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.setAttribute("aria-hidden", "true");
  for (const [fill, own] of Map.groupBy(turns, colour)) {
    const path = svg.appendChild(make("path"));
    path.setAttribute("d", own.map(([start, end]) => `M${start} 0H${end}V1H${start}z`).join(""));
    path.style.fill = fill;
  }
  return svg;
}

const lane = (name, ...content) => [element("span", "who", element("bdi", "", name)), element("div", "track", ...content)];

function lanes(item, title, turns, mapping) {
  const own = [...Map.groupBy(turns, (turn) => turn[2])];
  const order = ([speaker]) => colourOf(item.row, speaker, mapping) + speaker;
  own.sort((a, b) => order(a).localeCompare(order(b)));
  const drawn = own.flatMap(([speaker, spans]) => lane(nameOf(speaker, mapping), track(spans, item.from, item.to, () => colourOf(item.row, speaker, mapping))));
  return [element("h4", "", title), ...(drawn.length ? drawn : lane("silence"))];
}

function differences(item, stretches) {
  const share = (seconds) => `${(100 * seconds) / (item.to - item.from)}%`;
  const marks = stretches.map(([first, last, kind]) => {
    const [start, end] = [Math.max(first, item.from), Math.min(last, item.to)];
    const mark = element("button", `stretch ${kind.replace(" ", "-")}`);
    Object.assign(mark, { type: "button", tabIndex: -1, title: `${kind}, ${(last - first).toFixed(1)} s from ${clock(first)}. Play it.` });
    Object.assign(mark.style, { left: share(start - item.from), width: share(end - start) });
    mark.dataset.place = start;
    mark.addEventListener("click", () => playFrom(item, start));
    return mark;
  });
  return marks.length ? lane("differs", ...marks) : [];
}

// "w" marks a wrong word, and "s" a right word under the wrong speaker.
function markedWords(words, marks) {
  return [...marks.matchAll(/(.)\1*/g)].flatMap(({ 0: run, index }) => {
    const text = joined(words.slice(index, index + run.length));
    const shown = { w: () => element("ins", "", text), s: () => element("span", "misplaced", text) }[run[0]]?.() ?? text;
    return [index > 0 && gap(words[index - 1], words[index]), shown];
  });
}

function dialogue(item, title, turns, mapping) {
  const lines = turns.filter(([start, , , words]) => words && start >= item.from).map(([, , speaker, words, marks]) => {
    const who = speaker !== null && element("b", "speaker", `${speaker} `);
    if (who) who.style.borderColor = colourOf(item.row, speaker, mapping);
    return paragraph(element("span", "", who, ...(marks ? markedWords(words.split(" "), marks) : [words])));
  });
  return lines.length > 0 && element("div", "", element("h4", "", title), ...lines);
}

function conversation(data, item, answers) {
  const title = item.row.estimated && !item.row.untimed ? "Reference (it has no times, so it is placed by its words)" : "Reference";
  const unscored = item.row.unscored.filter(([start, end]) => start < item.to && end > item.from);
  const sides = [[title, item.reference], ...answers.map((a) => [data.systems[a.system], a.turns, a.mapping, a.stretches])];
  const drawn = sides.flatMap(([title, turns, mapping, stretches]) => [...lanes(item, title, turns, mapping), ...differences(item, stretches ?? [])]);
  if (unscored.length) drawn.unshift(...lane("not scored", track(unscored, item.from, item.to, () => "var(--faint)")));
  const axis = item.row.untimed ? [] : lane("", element("span", "", clock(item.from)), element("span", "", clock(item.to)));
  axis[1]?.classList.add("axis");
  return [element("div", "timeline", ...drawn, ...axis), element("div", "answers", ...sides.map((side) => dialogue(item, ...side)))];
}

// The whole recording, a line for each side. A click plays from there.
function overview(data, row) {
  const to = row.turns.at(-1).time[1];
  const sides = [["Reference", row.timeline], ...row.answers.map((a) => [data.systems[a.system], a.turns, a.mapping])];
  const drawn = sides.flatMap(([title, turns, mapping]) => lane(title, track(turns, 0, to, (turn) => colourOf(row, turn[2], mapping))));
  const made = element("div", "timeline overview", ...drawn);
  made.addEventListener("click", (event) => {
    const box = event.target.closest(".track")?.getBoundingClientRect();
    if (box) made.dispatchEvent(new CustomEvent("seek", { bubbles: true, detail: { row, time: (to * (event.clientX - box.left)) / box.width } }));
  });
  return made;
}

const stopsIn = (item, answers) => answers.flatMap((answer) => answer.stretches.filter(([start, end]) => start >= item.from && end - start >= SHORTEST_STOP).map(([start]) => start));
