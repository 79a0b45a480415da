// Choosing what to watch, by menu, key or the address's fragment.

const MENUS = { g: "group", p: "phase", a: "arm", b: "versus", r: "round" };
const NOBODY = ""; // No label is empty.

// A case that did not play offers its first candidate's admission fights, by situation and tactic.
function admissionPhases(group) {
  return group.situations.map((name, situation) => ({
    name,
    rounds: [{ number: 1, fixed: true, reasons: [] }],
    arms: group.actions.map((action, i) => ({
      name: tacticName(action),
      slots: [situation * group.actions.length + i],
    })),
  }));
}

// Fills a menu with [value, text] pairs and gives the index chosen: `wanted`'s, if it is there.
function fillMenu(id, options, wanted, fallback = 0) {
  const found = options.findIndex(([value]) => value === wanted);
  byId(id).replaceChildren(...options.map(([value, text]) => new Option(text ?? value, value)));
  return (byId(id).selectedIndex = found < 0 ? Math.max(fallback, 0) : found);
}

function roundOption({ number, fixed, reasons }) {
  return [String(number), [number, fixed ? "fixed" : `diagnostic: ${reasons.join("; ")}`].join(" · ")];
}

function choose(book, wanted) {
  const pick = (id, items, fallback) => items[fillMenu(id, items.map(({ name }) => [name]), wanted[id], fallback)];
  const group = pick("group", book.groups);
  const admissionOnly = !group.phases.length;
  const phases = admissionOnly ? admissionPhases(group) : group.phases;
  const phase = pick("phase", phases, phases.findIndex(({ arms }) => arms.length > 1));
  const arm = pick("arm", phase.arms);
  const others = phase.arms.filter((other) => other !== arm);
  const rivals = [...others.map(({ name }) => [name]), [NOBODY, "(nothing)"]];
  const versus = others[fillMenu("versus", rivals, wanted.versus)];
  const roundIndex = fillMenu("round", phase.rounds.map(roundOption), wanted.round);
  byId("versus").disabled = !others.length;
  byId("round-choice").hidden = admissionOnly;
  byId("phase-label").textContent = admissionOnly ? "Situation" : "Phase";
  byId("arm-label").textContent = admissionOnly ? "Tactic" : "Arm";
  const arms = versus ? [arm, versus] : [arm];
  return { group, phase, arms, roundIndex, round: phase.rounds[roundIndex], admissionOnly };
}

// The menus that offer a choice. One that does not must not pass its value on as a wish.
function menuValues() {
  const menus = Object.values(MENUS).map(byId).filter((menu) => !menu.disabled);
  return Object.fromEntries(menus.map((menu) => [menu.id, menu.value]));
}

function describe(book, { group, phase, arms, round, roundIndex, admissionOnly }) {
  const { candidate, situation } = locate(group, arms[0].slots[roundIndex]);
  const setting = (i) => `${group.situations[i]}: ${candidate.settings[i]}`;
  let tag, text;
  if (admissionOnly) {
    tag = group.qualified ? "no phases" : "failed qualification";
    const cause = group.qualified
      ? "The protocol gives this group no phase"
      : `None of the ${group.tried} candidates of seed ${book.seed} met the admission rule`;
    text = `${cause}, so no arm played. These are the admission fights of candidate ${candidate.number}.`;
  } else {
    tag = round.fixed ? "fixed round" : "diagnostic round";
    text = `Round ${round.number} of ${phase.length}${round.reasons.length ? ` (${round.reasons.join("; ")})` : ""}.`;
  }
  const twins = arms.length > 1 && arms[0].slots[roundIndex] === arms[1].slots[roundIndex];
  text += ` Situation ${setting(situation)}.${twins ? " Both arms chose alike, so their fights are the same." : ""}`;
  const unusual = admissionOnly || !round.fixed;
  byId("notice").className = unusual ? "notice" : "";
  byId("notice").replaceChildren(element("span", unusual ? "tag warn" : "tag", tag), ` ${text}`);
  const admission = group.filtered ? `${group.qualified} of ${group.tried} qualified` : "no admission rule";
  byId("settings").textContent =
    `▸ played, ★ best response. ${admissionOnly ? "" : "Chances are those before the choice. "}` +
    `Candidate ${candidate.number} (${admission}). ${group.situations.map((_, i) => `${setting(i)}.`).join(" ")}`;
}

function stepMenu(menu, by) {
  menu.selectedIndex = (menu.selectedIndex + by + menu.length) % menu.length;
  menu.dispatchEvent(new Event("change"));
}

function handleKey(event, playback) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // A focused menu or button keeps the keys that work it.
  if (event.target.matches("select") && /^(Arrow.*|Home|End)$/.test(event.key)) return;
  if (event.target.matches("button") && event.key === " ") return;
  const menu = MENUS[event.key.toLowerCase()];
  const action = menu ? () => stepMenu(byId(menu), event.shiftKey ? -1 : 1) : {
    " ": () => playback.toggle(),
    ArrowLeft: () => playback.seek(playback.frame - playback.stepsPerSecond),
    ArrowRight: () => playback.seek(playback.frame + playback.stepsPerSecond),
    ",": () => playback.stopAt(playback.frame - 1),
    ".": () => playback.stopAt(playback.frame + 1),
    Home: () => playback.seek(0),
    End: () => playback.seek(playback.steps),
    "-": () => playback.changeSpeed(-1),
    "+": () => playback.changeSpeed(1),
    "=": () => playback.changeSpeed(1),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

async function start() {
  const book = await decodeBook();
  const panels = SIDES.map((side) => new Panel(side, book.arena));
  const playback = new Playback(book.arena.stepsPerSecond, (frame) => panels.forEach((panel) => panel.draw(frame)));
  let latest, shown;

  function redraw() {
    if (!shown) return;
    drawLegend(byId("legend"), panels[0].fight);
    drawCharts(shown);
    playback.draw(playback.frame);
  }

  async function show(wanted) {
    const view = (latest = choose(book, wanted));
    byId("book").ariaBusy = "true";
    const packed = view.arms.map((arm) => view.group.fights[arm.slots[view.roundIndex]]);
    const fights = await Promise.all(packed.map((fight) => decodeFight(fight, book.arena)));
    if (view !== latest) return;
    shown = view;
    byId("book").hidden = false;
    panels.forEach((panel, i) => panel.show(view, view.arms[i], fights[i]));
    describe(book, view);
    playback.load(Math.max(...fights.map((fight) => fight.steps)));
    redraw();
    byId("book").ariaBusy = "false";
  }

  const followAddress = () => show(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
  for (const id of Object.values(MENUS)) {
    byId(id).addEventListener("change", () => {
      show(menuValues());
      history.replaceState(null, "", `#${new URLSearchParams(menuValues())}`);
    });
  }
  addEventListener("hashchange", followAddress);
  addEventListener("resize", redraw);
  document.addEventListener("keydown", (event) => handleKey(event, playback));
  await followAddress();
}

start();
