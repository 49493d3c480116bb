// The view lives in the address, as in #samples&show=wrong&sample=call-07, so that it can be
// linked, and survives a reload and Back.

const FILTERS = { search: "", show: "", part: "", condition: "", recording: "", system: "", outcome: "", slower: "", sort: "harm", raw: "" };
const NOWHERE = { sample: "", in: "", under: "", turn: "" };
const PLAIN = { ...FILTERS, ...NOWHERE };

function placeOf({ row, turn, number }) {
  const named = (key) => (byId(key).parentElement.hidden ? "" : row[key]);
  return { section: "samples", sample: row.id, in: named("part"), under: named("condition"), turn: turn ? String(number + 1) : "" };
}

function addressOf(view) {
  const given = Object.keys(PLAIN).filter((key) => view[key] !== PLAIN[key]);
  return `#${[view.section, ...given.map((key) => `${key}=${encodeURIComponent(view[key].toWellFormed())}`)].join("&")}`;
}

function viewOf(address) {
  const [section, ...rest] = address.slice(1).split("&");
  const given = new URLSearchParams(rest.join("&"));
  return { section, ...Object.fromEntries(Object.entries(PLAIN).map(([key, plain]) => [key, given.get(key) ?? plain])) };
}

function remember(view, isStep) {
  try {
    history[isStep ? "pushState" : "replaceState"](null, "", addressOf(view));
  } catch {
    // A sandboxed frame has no address, and Safari limits how often one may change.
  }
}

function readControls() {
  return Object.fromEntries(Object.keys(FILTERS).map((key) => [key, key === "raw" ? (byId(key).checked ? "1" : "") : byId(key).value]));
}

// A value that this page does not offer, as from a link to another run, is left out.
function writeControls(view) {
  for (const key of Object.keys(FILTERS)) {
    const control = byId(key);
    if (key === "raw") control.checked = Boolean(view.raw);
    else control.value = view[key];
    if (control.selectedIndex < 0) control.value = FILTERS[key];
  }
  return { ...view, ...readControls() };
}
