// A live turn, played again: each system's words appear when they did.
// An event is [time, kind, how many characters of the last partial it keeps, the text after them].

const AFTER = 0.4; // The seconds that are shown after the last thing that happened.
const seconds = (time) => `${time.toFixed(2)} s`;
const delayOf = (answer) => answer.live?.delay ?? -Infinity;
const isCut = (answer) => answer.live?.cuts.length > 0;

function timingTags({ live }) {
  if (!live) return [];
  if (live.late) return [tag("not timed: earmark was late")];
  if (live.delay === null) return [tag("not timed: no speech found")];
  return [live.missing ? tag(`no final within ${live.delay} s`, true) : tag(`delay ${seconds(live.delay)}`), live.cuts.length > 0 && tag(`cut off at ${seconds(live.cuts[0])}`, true)];
}

// One system's timeline, and its text as it stood at any moment.
class ReplayLane {
  constructor(answer) {
    this.live = answer.live;
    this.text = element("p", "so-far");
    this.text.dir = "auto";
    this.rewind();
  }

  rewind() {
    this.next = 0;
    this.partial = element("i", "partial");
    this.text.replaceChildren(this.partial);
  }

  show(time) {
    const { events, cuts } = this.live;
    if (events[this.next - 1]?.[0] > time) this.rewind();
    const from = this.next;
    for (; events[this.next]?.[0] <= time; this.next++) {
      const [at, kind, kept, rest] = events[this.next];
      if (kind === "e") {
        const early = cuts.includes(at);
        this.partial.before(element("span", early ? "ended early" : "ended", early ? "cut off" : "end of turn"));
      } else if (kind === "p" || kind === "f") {
        const text = [...this.partial.textContent].slice(0, kept).join("") + rest;
        this.partial.textContent = kind === "p" ? text : "";
        if (kind === "f") this.partial.before(element("span", "final", text));
      }
    }
    if (this.next > from) this.text.scrollTop = this.text.scrollHeight;
  }
}

class Replay {
  static playing = null;

  constructor(data, row, answers) {
    const { speech, wait } = row.live;
    const lives = answers.filter((answer) => answer.live);
    const ends = lives.map(({ live }) => (live.missing ? speech[1] + wait : (live.events.findLast(([, kind]) => kind !== "close")?.[0] ?? 0)));
    this.end = Math.ceil((Math.max(speech?.[1] ?? 0, ...ends) + AFTER) * 20) / 20;
    this.lanes = lives.map((answer) => new ReplayLane(answer));
    this.button = Object.assign(element("button", "play"), { type: "button" });
    this.slider = Object.assign(element("input"), { type: "range", max: this.end, step: 0.05 });
    this.slider.setAttribute("aria-label", `Time in ${row.id}`);
    this.readout = element("span", "readout");
    const force = lives.flatMap(({ live }) => live.events).find(([, kind]) => kind === "force");
    const caller = [speech && this.mark("speech", "the caller speaks", ...speech), force && this.mark("force", "earmark ended the turn", force[0])];
    const lanes = lives.flatMap((answer, n) => [
      element("h4", "", element("bdi", "", data.systems[answer.system]), ...timingTags(answer)),
      this.track(this.marks(answer.live, speech)),
      this.lanes[n].text,
    ]);
    const top = element("div", "controls", this.button, this.readout);
    this.box = element("div", "replay", top, this.slider, element("h4", "", "Caller"), this.track(caller), ...lanes);
    this.box.replay = this;
    if (row.audio) this.listen(data, row);
    this.button.addEventListener("click", () => this.toggle());
    this.slider.addEventListener("input", () => this.seek(Number(this.slider.value)));
    this.stop();
    this.show(this.end);
  }

  listen(data, row) {
    this.audio = Object.assign(element("audio"), { preload: "metadata", src: source(data, row.audio[0]) });
    // The list pauses every other sound when one starts.
    this.audio.addEventListener("pause", () => this.sounding && this.audio.paused && !this.audio.ended && this.stop());
    this.box.append(this.audio);
  }

  mark(kind, meaning, from, to = from) {
    const made = element("span", `event ${kind}`);
    const share = (time) => `${(100 * time) / this.end}%`;
    made.style.left = share(Math.min(from, to));
    if (to !== from) made.style.width = share(Math.abs(to - from));
    made.title = `${meaning}: ${seconds(from)}${to === from ? "" : ` to ${seconds(to)}`}`;
    return made;
  }

  marks({ events, delay, missing, cuts }, speech) {
    const names = { p: ["revised", "a partial"], f: ["settled", "a final"], e: ["turn-end", "end of turn"], force: ["force", "earmark ended the turn"] };
    return [
      delay !== null && this.mark(missing ? "delay never" : "delay", missing ? "no final came" : "the final delay", speech[1], speech[1] + delay),
      ...events.filter(([, kind]) => kind in names).map(([time, kind]) => this.mark(...names[kind], time)),
      ...cuts.map((time) => this.mark("cut-off", "cut off", time)),
    ];
  }

  // The tags and the text say the same in words, so a screen reader passes the marks by.
  track(marks) {
    const made = element("div", "moments", ...marks);
    made.setAttribute("aria-hidden", "true");
    made.addEventListener("click", (event) => this.seek((this.end * (event.clientX - made.getBoundingClientRect().left)) / made.clientWidth));
    return made;
  }

  show(time) {
    this.time = Math.min(Math.max(time, 0), this.end);
    this.slider.value = this.time;
    this.slider.setAttribute("aria-valuetext", seconds(this.time));
    this.readout.textContent = `${this.time.toFixed(2)} of ${seconds(this.end)}`;
    this.box.style.setProperty("--now", `${(100 * this.time) / this.end}%`);
    this.lanes.forEach((lane) => lane.show(this.time));
  }

  seek(time) {
    // Each text keeps the height that it has in the end, so that nothing moves as words come.
    for (const { text } of this.lanes) text.style.minHeight ||= `${text.offsetHeight}px`;
    this.show(time);
    if (Replay.playing === this) this.sound();
  }

  toggle() {
    if (Replay.playing === this) return this.stop();
    Replay.playing?.stop();
    Replay.playing = this;
    this.button.textContent = "Pause";
    this.seek(this.time >= this.end ? 0 : this.time);
    this.last = performance.now();
    this.frame = requestAnimationFrame(() => this.tick());
  }

  sound() {
    if (!this.audio) return;
    this.sounding = !(this.time >= this.audio.duration);
    if (!this.sounding) return this.audio.pause();
    this.audio.currentTime = this.time;
    this.audio.play().catch(() => {}); // Without sound, the words still come.
  }

  // The audio keeps the time while it lasts. In the tail, or with none, the page's clock does.
  tick() {
    const [now, audio] = [performance.now(), this.audio];
    const heard = audio && !audio.paused && !audio.ended && !audio.error;
    this.show(heard ? audio.currentTime : this.time + (now - this.last) / 1000);
    this.last = now;
    if (!this.box.isConnected || (this.time >= this.end && !heard)) this.stop();
    else this.frame = requestAnimationFrame(() => this.tick());
  }

  stop() {
    cancelAnimationFrame(this.frame);
    if (Replay.playing === this) Replay.playing = null;
    this.sounding = false;
    this.audio?.pause();
    this.button.textContent = this.audio ? "▶ Replay" : "▶ Replay, with no sound";
  }
}
