// One side of the page: an arm's fight, its health bars and the decision behind it.

// Undoes the slots of replays.py.
function locate(group, slot) {
  const [actions, situations] = [group.actions.length, group.situations.length];
  return {
    candidate: group.candidates[Math.floor(slot / actions / situations)],
    situation: Math.floor(slot / actions) % situations,
    action: slot % actions,
  };
}

function decisionStory(view, arm, rules, fight) {
  const { group, phase, round, roundIndex } = view;
  const { candidate, situation, action } = locate(group, arm.slots[roundIndex]);
  const [damage, best] = [candidate.damage[situation], candidate.best[situation]];
  const seconds = (fight.steps / rules.stepsPerSecond).toFixed(1);
  const lost = Math.abs(damage[best.indexOf(true)] - damage[action]);
  const result = `${damage[action]} HP in ${seconds} s, ${lost ? `${lost} HP off the best` : "the best possible"}.`;
  if (view.admissionOnly) return [`Dealt ${result}`];
  const reward = arm.observed[roundIndex]
    ? `Reward ${arm.rewards[roundIndex].toFixed(2).replace("-", "−")}.`
    : "No feedback: an enemy never saw the player.";
  const event = (rounds, text) => (rounds.includes(round.number) ? [" ", element("span", "tag warn", text)] : []);
  return [
    "Chose ",
    element("b", "", tacticName(group.actions[action])),
    ` and dealt ${result} ${reward} Lost so far: ${arm.lost[phase.charted.indexOf(round.number)]} HP.`,
    ...event(arm.resets, "reset before this fight"),
    ...event(arm.alarms, "▲ alarm after this fight"),
  ];
}

function decisionTable({ group, roundIndex }, arm) {
  const { candidate, situation, action } = locate(group, arm.slots[roundIndex]);
  const chances = arm.probabilities?.[roundIndex];
  const head = element(
    "tr", "",
    element("th", "", "Tactic"),
    ...(chances ? [element("th", "chance", "Chance")] : []),
    ...group.situations.map((name, i) => element("th", "", `HP in ${name}${i === situation ? " (now)" : ""}`)),
  );
  const rows = group.actions.map((name, i) => {
    const chance = () => [element("span", "", `${(100 * chances[i]).toFixed(1)}%`), bar(chances[i])];
    return element(
      "tr", i === action ? "chosen" : "",
      element("th", "", `${i === action ? "▸ " : ""}${tacticName(name)}`),
      ...(chances ? [element("td", "chance", ...chance())] : []),
      ...candidate.damage.map((damage, s) =>
        candidate.best[s][i] ? element("td", "best", `★ ${damage[i]}`) : element("td", "", damage[i]),
      ),
    );
  });
  return [element("thead", "", head), element("tbody", "", ...rows)];
}

class Panel {
  constructor(side, rules) {
    this.rules = rules;
    this.stage = byId(side);
    this.card = byId(`${side}-decision`);
    this.canvas = this.stage.querySelector("canvas");
  }

  // Without an arm, the panel is hidden.
  show(view, arm, fight) {
    this.fight = fight;
    this.stage.hidden = this.card.hidden = !arm;
    if (!arm) return;
    for (const part of [this.stage, this.card]) part.querySelector(".name").textContent = arm.name;
    const tactic = tacticName(view.group.actions[locate(view.group, arm.slots[view.roundIndex]).action]);
    this.stage.querySelector(".about").textContent = view.admissionOnly ? "admission fight" : `plays ${tactic}`;
    if (arm.about) this.card.querySelector(".name").append(element("span", "about muted", arm.about));
    this.canvas.ariaLabel = `The fight of ${arm.name}. ${ending(fight)}.`;
    this.card.querySelector(".story").replaceChildren(...decisionStory(view, arm, this.rules, fight));
    this.card.querySelector("table").replaceChildren(...decisionTable(view, arm));
    this.gauges = fight.bodies.map(({ role }) => {
      const gauge = element("div", "", element("b"), role, bar(1));
      gauge.style.setProperty("--arm", LOOKS[role].colour);
      return gauge;
    });
    this.stage.querySelector(".health").replaceChildren(...this.gauges);
  }

  // A fight that is over holds its last frame while the other goes on.
  draw(time) {
    if (!this.fight) return;
    const frame = Math.min(time, this.fight.steps);
    drawFight(this.canvas, this.fight, frame, this.rules);
    this.fight.bodies.forEach(({ health }, i) => {
      this.gauges[i].querySelector("b").textContent = health[frame];
      this.gauges[i].querySelector(".bar > div").style.width = `${(100 * health[frame]) / health[0]}%`;
    });
  }
}
