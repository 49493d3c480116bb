// Text on the page. Every text from the data enters as a text node, never as markup.

const UNSPACED = /^[\p{sc=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const byId = (id) => document.getElementById(id);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

function paragraph(content, className = "") {
  const made = element("p", `text ${className}`, content);
  made.dir = "auto";
  return made;
}

const tag = (text, bad) => element("span", bad ? "tag bad" : "tag", element("bdi", "", text));
const gap = (before, after) => (UNSPACED.test(before) && UNSPACED.test(after) ? "" : " ");
const joined = (words) => words.map((word, n) => (n ? gap(words[n - 1], word) : "") + word).join("");

// The words from `from` to `to` as runs: {kind: "", "del" or "ins", words, place}.
// Neighbouring errors become one phrase missed and one phrase written, which reads better.
function runs(reference, edits, from, to) {
  const found = [];
  let [next, start, missed, written] = [from, from, [], []];
  const catchUp = (place) => {
    if (missed.length) found.push({ kind: "del", words: missed, place: start });
    if (written.length) found.push({ kind: "ins", words: written, place: start, end: next });
    if (place > next) found.push({ kind: "", words: reference.slice(next, place), place: next });
    [next, start, missed, written] = [place, place, [], []];
  };
  for (const [place, kind, word] of edits) {
    if (place > next) catchUp(place);
    if (kind !== "i") missed.push(reference[next++]);
    if (kind !== "d") written.push(word);
  }
  catchUp(to);
  return found;
}

// `style` gives the class of the reference's word at a place, or nothing.
function line(found, style) {
  const made = document.createDocumentFragment();
  let previous = "";
  for (const { kind, words, place } of found) {
    if (previous) made.append(gap(previous, words[0]));
    const holder = kind ? made.appendChild(element(kind)) : made;
    if (kind) holder.dataset.place = place;
    let plain = "";
    words.forEach((word, n) => {
      const className = kind !== "ins" && style(place + n);
      plain += (n ? gap(words[n - 1], word) : "") + (className ? "" : word);
      if (className) holder.append(plain, element("b", className, word));
      if (className) plain = "";
    });
    holder.append(plain);
    previous = words.at(-1);
  }
  return made;
}

// A diff can be read in three ways: as it stands, as the reply, and as the reference.
const READINGS = [null, "del", "ins"];

function pattern(query) {
  const words = query.split(/\s+/).map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  // A number may be shown digit by digit.
  return new RegExp(words.join("\\s+").replace(/\d(?=\d\d)|(?<=\d)\d(?=\d)/g, "$& ?"), "giu");
}

function markHits(root, wanted) {
  for (const text of root.querySelectorAll(".text, h3, .about")) {
    const walker = document.createTreeWalker(text, NodeFilter.SHOW_TEXT);
    const pieces = [];
    while (walker.nextNode()) {
      const node = walker.currentNode;
      pieces.push({ node, kind: node.parentElement.closest("del, ins")?.localName, hit: new Uint8Array(node.length) });
    }
    for (const skipped of READINGS.filter((kind) => !kind || pieces.some((piece) => piece.kind === kind))) {
      const read = pieces.filter((piece) => !skipped || piece.kind !== skipped);
      const whole = read.map((piece) => piece.node.data).join("");
      const hit = new Uint8Array(whole.length);
      for (const found of whole.matchAll(wanted)) hit.fill(1, found.index, found.index + found[0].length);
      let offset = 0;
      for (const piece of read) piece.hit = piece.hit.map((marked) => marked | hit[offset++]);
    }
    for (const { node, hit } of pieces.filter((piece) => piece.hit.includes(1))) {
      const parts = [];
      for (let start = 0, end; start < hit.length; start = end) {
        end = (hit.indexOf(1 - hit[start], start) + 1 || hit.length + 1) - 1;
        parts.push(hit[start] ? element("mark", "", node.data.slice(start, end)) : node.data.slice(start, end));
      }
      node.replaceWith(...parts);
    }
  }
}
