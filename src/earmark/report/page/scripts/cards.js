// An item as a card, and the heading of a long recording.

const clock = (seconds) => new Date(seconds * 1000).toISOString().slice(seconds < 3600 ? 14 : 11, 19);

function answerColumn(data, item, answer, view) {
  const { unreferenced } = item.row;
  const score = answer.edits && !unreferenced ? counted(answer.edits.length, "error") : answer.score;
  const aligned = isAligned(item, answer, view);
  const style = (place) => answer.words === undefined && (covers(item.suspect, place) ? "doubted" : covers(item.marks, place) && "key");
  return element(
    "div",
    "",
    element(
      "h4",
      "",
      data.systems[answer.system],
      score && tag(score, answer.wrong),
      answer.outcome && tag(answer.outcome.replace("_", " "), true),
    ),
    answer.parsed && paragraph(answer.parsed),
    aligned && (unreferenced ? transcript(item, answer) : paragraph(line(runsOf(item, answer), style))),
    (!aligned || answer.outcome) && paragraph(answer.reply, aligned || answer.parsed ? "faint" : ""),
    answer.heard !== undefined && paragraph(`Heard as: ${answer.heard}`, "faint"),
  );
}

// With no reference, a system shows only its own words. Those that not all systems have are shaded.
function transcript(item, answer) {
  const changed = item.answers.flatMap((other) => other.edits ?? []).filter(([, kind]) => kind !== "i");
  const places = new Set(changed.map(([place]) => place));
  const own = [];
  for (const run of runsOf(item, answer).filter((run) => run.kind !== "del")) {
    run.words.forEach((word, n) => {
      const kind = run.kind || (places.has(run.place + n) ? "ins" : "");
      if (own.at(-1)?.kind === kind) own.at(-1).words.push(word);
      else own.push({ kind, words: [word], place: run.kind ? run.place : run.place + n });
    });
  }
  return paragraph(line(own, () => false), "unreferenced");
}

function labels(row) {
  const { question, options, prompt_text, ...about } = row.about;
  const named = Object.entries(about).map(([name, value]) => element("span", "about", tag(`${name.replace("_", " ")} ${value}`)));
  return [...["part", "condition"].map((key) => !byId(key).parentElement.hidden && tag(row[key])), ...named];
}

const turnReference = (item) => paragraph(item.turn.written ?? referenceIn(item));

function card(data, { item, answers }, view) {
  const { row, turn } = item;
  const { question, options, prompt_text: prompt } = row.about;
  const link = element("a", "", element("bdi", "", row.id), turn && `, ${row.timeline ? "part" : "turn"} ${item.number + 1} of ${row.turns.length}`);
  link.href = addressOf({ ...view, ...placeOf(item) });
  const top = turn
    ? [turn.speaker && element("span", "about", tag(`speaker ${turn.speaker}`)), turn.time && !row.untimed && playButton(item)]
    : [...labels(row), row.audio && !row.live && players(data, row)];
  const made = element(
    "article",
    "",
    element("div", "top", element("h3", "", link), item.suspect && tag("suspect reference", true), ...top),
    (question || prompt) && element("h4", "", "Question"),
    (question || prompt) && paragraph(question || prompt),
    options && paragraph(options, "faint"),
    (turn || row.truth) && !row.unreferenced && element("h4", "", "Reference"),
    turn && !row.unreferenced ? turnReference(item) : row.truth && paragraph(row.truth),
    element("div", "answers", ...answers.map((answer) => answerColumn(data, item, answer, view))),
    row.live && !turn && new Replay(data, row, answers).box,
  );
  if (row.timeline) made.replaceChildren(made.firstChild, ...conversation(data, item, answers));
  made.tabIndex = -1;
  made.item = item;
  if (view.search.trim()) markHits(made, pattern(view.search.trim()));
  return made;
}

// A box for the cards of a recording's turns, below a heading that stays in view.
function recording(data, row) {
  const totals = row.answers.map((answer) => {
    const outcome = answer.outcome ? `, ${answer.outcome.replace("_", " ")}` : "";
    const errors = answer.steps && (row.unreferenced ? "no reference" : counted(answer.errors, "error"));
    return tag(`${data.systems[answer.system]}: ${errors ?? answer.score ?? "no figure"}${outcome}`, outcome);
  });
  const heading = element("div", "heading", element("strong", "", element("bdi", "", row.id)), ...labels(row), longPlayer(data, row));
  const made = element("div", "recording", heading, element("p", "totals", row.words && `${counted(referenceOf(row).length, "word")} `, ...totals));
  if (row.timeline && row.turns.length > 1) made.append(overview(data, row));
  if (row.live) made.append(new Replay(data, row, row.answers).box);
  made.row = row;
  return made;
}
