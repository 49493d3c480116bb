// The server says which pair and which side; this page only plays, asks and saves.

import { $, clone, complain, inTurn, onKeys } from "/dom.js";
import { Player } from "/player.js";
import { askJson, insist, pause, Saves, Unreachable } from "/requests.js";

const heading = (name) => name[0].toUpperCase() + name.slice(1).replace("_", " ");
const LABELS = ["1", "2", "both_good", "both_bad"];
const CLIPS = { prompt: "Prompt", a: "Reply A", b: "Reply B" };

// Plays these in turn, and stops anything else.
function play([now, ...later]) {
  queue = later;
  for (const player of players) if (player !== now) player.audio.pause();
  now?.play();
}

function playAll() {
  const loaded = players.filter(({ audio }) => audio.src);
  for (const { audio } of loaded) audio.currentTime = 0;
  play(loaded);
}

const finished = (pair) => names.every((name) => pair.labels[name]);
// The overall question opens only after the three dimensions, as TRACE's protocol requires.
const open = (name) => name !== "overall" || names.every((n) => n === name || pairs[place].labels[n]);

function draw() {
  const done = pairs.filter(finished).length;
  $("#count").textContent = `${done} of ${pairs.length} labelled`;
  $("#progress").value = done / pairs.length;
  const pair = pairs[place];
  $("#pair").hidden = !pair;
  $("#end").hidden = Boolean(pair);
  if (!pair) {
    const left = pairs.length - done;
    $("#ending").textContent = left ? `Pairs still to label: ${left}` : "That is every pair. Thank you.";
    $("#safe").textContent = saves.unsaved
      ? "Keep this page open until every label is saved."
      : "Every label is saved. You can close this page, and stop the command.";
    $("#review").textContent = left ? "Go to the first of them" : "Look over them again";
    return;
  }
  $("#title").textContent = `Pair ${place + 1}: which reply is better?`;
  $("#prompt").classList.toggle("written", pair.text !== null);
  $("#text").hidden = pair.text === null;
  $("#text").textContent = pair.text;
  $("#back").disabled = place === 0;
  $("#next").disabled = !finished(pair);
  for (const name of names) {
    $(`#${name}`).ariaCurrent = name === names[step];
    for (const button of $(`#${name}`).querySelectorAll("button")) {
      button.ariaPressed = pair.labels[name] === button.value;
      button.disabled = !audible || !open(name);
    }
  }
}

function move(to) {
  if (to < 0 || to > pairs.length) return;
  place = to;
  const pair = pairs[place];
  step = pair ? Math.max(0, names.findIndex((name) => !pair.labels[name])) : 0;
  complain("clips", "");
  loading = load(pair);
  scrollTo(0, 0);
  if (!pair) showAgreement();
}

// A pair can be rated only once all its clips can be played.
async function load(pair) {
  const mine = ++loads;
  audible = false;
  play([]);
  for (const player of players) player.clear();
  draw();
  if (!pair) return;
  const needed = players.filter(({ card }) => card.id !== "prompt" || pair.text === null);
  const results = await Promise.allSettled(needed.map((player) => player.load(`/audio/${pair.key}/${player.card.id}`)));
  if (mine !== loads) return;
  const error = results.find(({ reason }) => reason)?.reason;
  const advice = error instanceof Unreachable ? "" : " Space tries again, and → skips the pair.";
  complain("clips", error && `A clip could not be loaded, so this pair cannot be rated. ${error.message}${advice}`);
  if (error instanceof Unreachable) pause().then(() => mine === loads && (loading = load(pair)));
  audible = !error;
  draw();
  if (audible && !finished(pair)) playAll();
}

async function answer(name, label) {
  await loading;
  const pair = pairs[place];
  if (!audible || !open(name)) return;
  pair.labels[name] = label;
  saves.add(`/labels/${pair.key}`, { question: name, label });
  const unanswered = names.findIndex((other) => !pair.labels[other]);
  choose(unanswered < 0 ? Math.min(names.indexOf(name) + 1, names.length - 1) : unanswered);
}

function playOrStop() {
  if (!audible) loading = load(pairs[place]);
  else if (players.some(({ audio }) => !audio.paused)) play([]);
  else playAll();
}

function choose(to) {
  if (!pairs[place] || !names[to] || !open(names[to])) return;
  step = to;
  draw();
  $(`#${names[step]}`).scrollIntoView({ block: "nearest" });
}

async function showAgreement() {
  await saves.settled();
  const { rows } = await askJson("/agreement").catch(() => ({ rows: [] })); // The command prints it too.
  const percent = (x) => `${Math.round(100 * x)}%`;
  const decimal = (x) => x.toFixed(2);
  $("#agreement").hidden = !rows.length;
  $("tbody").replaceChildren();
  for (const [question, raters, count, ...figures] of rows) {
    const row = $("tbody").insertRow();
    for (const text of [heading(question), raters, count]) row.insertCell().textContent = text;
    for (const show of [percent, decimal]) {
      const [value, low, high] = figures.splice(0, 3);
      const interval = document.createElement("span");
      interval.textContent = low === null ? "" : ` (${show(low)} to ${show(high)})`;
      row.insertCell().append(value === null ? "–" : show(value), interval);
    }
  }
}

const firstUnfinished = () => pairs.findIndex((pair) => !finished(pair));
const KEYS = {
  p: () => players[0].toggle(),
  a: () => players[1].toggle(),
  b: () => players[2].toggle(),
  " ": playOrStop,
  arrowup: () => choose(step - 1),
  arrowdown: () => choose(step + 1),
  arrowleft: () => move(place - 1),
  arrowright: () => move(place + 1),
  enter: () => pairs[place] && finished(pairs[place]) && move(place + 1),
  ...Object.fromEntries(LABELS.map((label, i) => [i + 1, () => answer(names[step], label)])),
};

const { rater, questions, pairs } = await insist("/state");
const names = Object.keys(questions);
const players = Object.entries(CLIPS).map(([role, name]) => {
  const player = new Player($(`#${role}`), name, () => play([player]));
  player.audio.onended = () => play(queue);
  return player;
});
const saves = new Saves("label", draw);
let place = 0;
let step = 0;
let queue = [];
let loads = 0;
let loading;
let audible = false;

saves.resume((path, { question, label }) => {
  const pair = pairs.find(({ key }) => path === `/labels/${key}`);
  if (pair) pair.labels[question] = label;
  return Boolean(pair);
});
$("#rater").textContent = `labelling as ${rater}`;
for (const name of names) {
  const block = clone("#question");
  block.id = name;
  block.ariaLabel = $("h2", block).textContent = heading(name);
  $("p", block).textContent = questions[name];
  for (const button of block.querySelectorAll("button")) {
    button.onclick = () => inTurn(() => answer(name, button.value));
  }
  $("#questions").append(block);
}
$("#back").onclick = () => inTurn(KEYS.arrowleft);
$("#next").onclick = () => inTurn(KEYS.enter);
$("#review").onclick = () => inTurn(() => move(Math.max(0, firstUnfinished())));

onKeys((key) => Object.hasOwn(KEYS, key) && (() => inTurn(() => (pairs[place] || key === "arrowleft") && KEYS[key]())));
move(firstUnfinished() < 0 ? pairs.length : firstUnfinished());
