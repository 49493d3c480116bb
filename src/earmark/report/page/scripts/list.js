// The list of samples: a window on the items that the filters leave, and the keys that move in it.

class List {
  constructor(data) {
    this.data = data;
    this.box = byId("list");
    this.offer("part", data.rows.map((row) => row.part));
    this.offer("condition", data.rows.map((row) => row.condition));
    this.offer("recording", data.rows.filter((row) => row.turns).map((row) => row.id).sort());
    this.offer("system", data.systems);
    this.offer("outcome", data.rows.flatMap((row) => row.answers.map((answer) => answer.outcome ?? "ok")));
    const aligned = data.rows.filter((row) => "words" in row);
    byId("key").hidden = aligned.every((row) => row.unreferenced);
    byId("differs-key").hidden = !aligned.some((row) => row.unreferenced);
    byId("timeline-key").hidden = !data.rows.some((row) => row.timeline);
    byId("raw").parentElement.hidden = aligned.every((row) => row.turns);
    if (!aligned.some((row) => row.marks)) byId("show").querySelector("[value=key]").remove();
    byId("samples").classList.toggle("wide", data.systems.length > 4 && aligned.some((row) => row.turns));
    this.total = data.rows.reduce((sum, row) => sum + (row.turns?.length ?? 1), 0);
    this.page = this.total > data.rows.length ? 8 : 25; // A turn's card is several times as large.
    this.listen();
    this.follow();
  }

  offer(id, values) {
    const distinct = [...new Set(values)];
    byId(id).append(...distinct.map((value) => new Option(value, value)));
    byId(id).parentElement.hidden = distinct.length < 2;
  }

  listen() {
    byId("filters").addEventListener("input", (event) => this.filter(event.target));
    byId("more").addEventListener("click", () => this.extend());
    byId("earlier").addEventListener("click", () => this.draw(Math.max(this.first - this.page, 0), this.last));
    document.addEventListener("keydown", (event) => this.press(event));
    window.addEventListener("popstate", () => this.follow());
    for (const link of document.querySelectorAll("a[href^='#']")) {
      const section = link.hash.slice(1);
      link.addEventListener("click", () => (link.href = addressOf({ ...this.view, ...NOWHERE, section })));
    }
    this.box.addEventListener("seek", ({ detail: { row, time } }) => {
      const at = this.found.findIndex(({ item }) => item.row === row && time < item.to);
      if (this.visit(at)) playFrom(this.found[at].item, time + LEAD_IN);
    });
    const pauseOthers = (event) => this.box.querySelectorAll("audio").forEach((audio) => audio !== event.target && audio.pause());
    this.box.addEventListener("play", pauseOthers, true);
  }

  // Show what the address says.
  follow() {
    this.typing = false;
    this.view = writeControls(viewOf(location.hash));
    this.refresh();
    const { section, sample } = this.view;
    const matches = ({ item }) => Object.entries(placeOf(item)).every(([key, value]) => !this.view[key] || this.view[key] === value);
    const at = sample ? this.found.findIndex(matches) : -1;
    if (at >= 0) this.visit(at, false);
    else byId(section)?.scrollIntoView();
    if (sample && at < 0) byId("count").append(` The link is to ${sample}, which is not among them.`);
  }

  filter(control) {
    this.view = { ...NOWHERE, ...readControls(), section: "samples" };
    // A word that is being typed is one step for Back, and not one for each letter.
    remember(this.view, !(this.typing && control.id === "search"));
    this.typing = control.id === "search";
    this.refresh();
  }

  refresh() {
    this.found = select(this.data, this.view);
    this.error = null;
    const turns = this.total > this.data.rows.length ? ` A long recording counts once for each ${this.data.rows.some((row) => row.timeline) ? "minute" : "turn"}.` : "";
    byId("count").textContent = `${this.found.length.toLocaleString("en")} of ${this.total.toLocaleString("en")} shown.${turns}`;
    this.draw(0, this.page);
  }

  draw(first, last) {
    this.box.replaceChildren();
    this.first = this.last = first;
    this.cards = [];
    byId("earlier").hidden = !first;
    this.extend(last - first);
  }

  extend(count = this.page) {
    for (const entry of this.found.slice(this.last, this.last + count)) {
      const { row, turn } = entry.item;
      if (turn && this.box.lastElementChild?.row !== row) this.box.append(recording(this.data, row));
      this.cards.push((turn ? this.box.lastElementChild : this.box).appendChild(card(this.data, entry, this.view)));
      this.last++;
    }
    byId("more").hidden = this.last >= this.found.length;
  }

  // Bring the item at this place among those found into view, and give its card the focus.
  visit(at, isNew = true) {
    if (at < 0 || at >= this.found.length) return null;
    if (at === this.last) this.extend();
    if (at < this.first || at >= this.last) this.draw(at - (at % this.page), at - (at % this.page) + this.page);
    this.view = { ...this.view, ...placeOf(this.found[at].item) };
    if (isNew) remember(this.view, false);
    this.box.querySelectorAll(".current").forEach((mark) => mark.classList.remove("current"));
    this.error = null;
    const shown = this.cards[at - this.first];
    shown.focus({ preventScroll: true });
    shown.scrollIntoView({ block: "nearest" });
    return shown;
  }

  // The places in an item's reference where a run of errors starts.
  errors({ item, answers }) {
    const places = item.row.timeline ? stopsIn(item, answers) : answers.flatMap((answer) => {
      if (!isAligned(item, answer, this.view)) return isWrong(answer) && !item.turn ? [0] : [];
      const starts = runsOf(item, answer).filter((run) => run.kind).map((run) => run.place);
      if (this.view.show !== "key") return starts;
      return answer.edits.filter((edit) => spoils(item, edit)).map(([place]) => starts.findLast((start) => start <= place));
    });
    return [...new Set(places)].sort((a, b) => a - b);
  }

  nextError(current, step) {
    for (let at = Math.max(current, 0); at >= 0 && at < this.found.length; at += step) {
      const places = this.errors(this.found[at]).filter((place) => at !== current || this.error === null || (place - this.error) * step > 0);
      if (!places.length) continue;
      const place = places.at(step > 0 ? 0 : -1);
      const marks = this.visit(at).querySelectorAll(`[data-place="${place}"]`);
      marks.forEach((mark) => mark.classList.add("current"));
      marks[0]?.scrollIntoView({ block: "nearest" });
      this.error = place;
      return;
    }
  }

  play(current, target) {
    const shown = this.cards[current - this.first];
    const replay = (target.closest(".replay") ?? shown?.querySelector(".replay"))?.replay;
    if (replay) return replay.toggle();
    const holder = shown?.item.turn ? shown.item.row.player : shown;
    const audio = target.matches("audio") ? target : holder?.querySelector("audio");
    const spot = `${current} ${this.error}`;
    if (shown?.item.turn && (audio.paused || spot !== this.playing)) playFrom(shown.item, this.error ?? shown.item.from);
    else if (audio?.paused) audio.play().catch(() => {});
    else audio?.pause();
    this.playing = spot;
  }

  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (event.target.matches("#search") && ["Enter", "Escape"].includes(event.key)) {
      this.typing = false;
      byId("count").focus();
    } else if (event.target.matches("select, input[type=search]")) {
      return;
    } else {
      const place = this.cards.indexOf(event.target.closest("article"));
      const current = place < 0 ? -1 : this.first + place;
      const action = {
        "/": () => byId("search").focus(),
        j: () => this.visit(current < 0 ? this.first : current + 1),
        k: () => this.visit(current - 1),
        n: () => this.nextError(current, 1),
        N: () => this.nextError(current, -1),
        p: () => this.play(current, event.target),
      }[event.key];
      if (!action) return;
      action();
    }
    event.preventDefault();
  }
}
