// A bracket that follows a team, and works out the chances again as the reader picks winners.
// A team is its position in `field.teams`, and `winners` maps a slot's name to the team that wins it.
const TITLE_ODDS_SHOWN = 6;

const sumOf = values => values.reduce((sum, value) => sum + value, 0);

// By round and team, the chance of winning. `Tree.advancement` in brackets/tree.py is the original.
function advancement(field, winners) {
  const byDraw = field.draws.map(draw => advancementAsDrawn(field, draw, winners));
  const mean = (round, team) => sumOf(byDraw.map(alive => alive[round][team])) / byDraw.length;
  return field.stages.map((_, round) => field.teams.map((_, team) => mean(round, team)));
}

function advancementAsDrawn(field, games, winners) {
  const alive = field.stages.map(() => field.teams.map(() => 1));
  const entrants = new Map(field.seeds.map((seed, team) => [seed, [team]]));
  for (const { name, round, feeders } of games) {
    const arrives = team => (round === 0 ? 1 : alive[round - 1][team]);
    const beats = (team, other) =>
      winners.has(name) ? Number(winners.get(name) === team) : field.matrix[team][other];
    const wins = (team, others) =>
      arrives(team) * sumOf(others.map(other => arrives(other) * beats(team, other)));

    const [upper, lower] = feeders.map(feeder => entrants.get(feeder));
    for (const team of upper) alive[round][team] = wins(team, lower);
    for (const team of lower) alive[round][team] = wins(team, upper);
    entrants.set(name, [...upper, ...lower]);
  }
  return alive;
}

class Bracket {
  constructor(section, field) {
    this.field = field;
    this.games = field.draws[0];
    this.teams = field.teams.map(id => teams.get(id));
    this.given = new Map(Object.entries(field.given));
    this.asForecast = advancement(field, this.given);
    this.history = [this.given]; // the winners after each pick
    this.followed = null;

    this.cells = all(".team", section).map(cell => this.adopt(cell));
    this.table = root.querySelector(`[data-gender=${section.dataset.gender}] .teams table`);
    this.addControls(section);
    this.draw();
  }

  get winners() {
    return this.history.at(-1);
  }

  get hasPicks() {
    return this.winners.size > this.given.size;
  }

  // The games that a team must win to be champion.
  path(team) {
    const path = [];
    for (const game of this.games) {
      const cameFrom = path.at(-1)?.name ?? this.field.seeds[team];
      if (game.feeders.includes(cameFrom)) path.push(game);
    }
    return path;
  }

  canPick(team, game) {
    const isOut = this.field.out.includes(team);
    return !isOut && !this.given.has(game.name) && game.round <= this.field.last_pick;
  }

  // The team wins its games as far as this one. If it was picked to already, it no longer is.
  pick(team, game) {
    const winners = new Map(this.winners);
    const dropFrom = (loser, round) => {
      for (const later of this.path(loser)) {
        if (later.round >= round && winners.get(later.name) === loser) winners.delete(later.name);
      }
    };

    if (winners.get(game.name) === team) {
      dropFrom(team, game.round);
    } else {
      for (const { name, round } of this.path(team).filter(each => each.round <= game.round)) {
        const before = winners.get(name) ?? team;
        if (before !== team) dropFrom(before, round);
        winners.set(name, team);
      }
    }
    this.history.push(winners);
    this.draw();
  }

  follow(team) {
    this.followed = team;
    this.draw();
  }

  // Drawing

  // A line of the drawing becomes a button. It keeps what Python wrote, to go back to.
  adopt(line) {
    const written = line.dataset.teams.split(" ").map(Number);
    const button = element("button");
    const cell = { button, line, written, slot: line.dataset.slot, round: line.dataset.round };
    button.dataset.slot = cell.slot;
    button.onclick = () => this.click(cell);
    line.replaceWith(button);
    return cell;
  }

  // A first click follows a team. Another picks it to get there or, if it is there, to go on.
  click({ slot, shown }) {
    const team = this.followed;
    if (!shown.includes(team)) return this.follow(shown[0]);
    const open = this.path(team).filter(game => this.canPick(team, game));
    const game = open.find(each => each.name === slot) ?? open[0];
    if (game) this.pick(team, game);
  }

  // By slot, the teams to show: Python's picks, as far as the reader's leave them standing.
  holders(alive) {
    const holders = new Map(this.cells.map(cell => [cell.slot, cell.written]));
    for (const { name, round, feeders } of this.games) {
      const chance = side => sumOf(side.map(team => alive[round][team]));
      const [upper, lower] = feeders.map(feeder => holders.get(feeder));
      const written = holders.get(name) ?? [];
      const standing = [upper, lower].find(side => side.some(team => written.includes(team)));
      const likelier = chance(upper) >= chance(lower) ? upper : lower;
      if (this.winners.has(name)) holders.set(name, [this.winners.get(name)]);
      else if (round > 0) holders.set(name, standing ?? likelier);
    }
    return holders;
  }

  draw() {
    const alive = advancement(this.field, this.winners);
    const holders = this.holders(alive);
    const path = this.followed === null ? [] : this.path(this.followed);
    // The path ends where another team has won, or has been picked to.
    const lost = path.findIndex(
      game => (this.winners.get(game.name) ?? this.followed) !== this.followed,
    );
    const open = lost < 0 ? path : path.slice(0, lost);
    const onPath = [this.field.seeds[this.followed], ...open.map(game => game.name)];
    for (const cell of this.cells) {
      const isFollowed = onPath.includes(cell.slot);
      cell.shown = isFollowed ? [this.followed] : holders.get(cell.slot);
      this.drawCell(cell, alive, isFollowed);
    }
    this.drawControls(alive, path);
    this.drawTable(alive);
  }

  drawCell({ button, line, slot, round, shown }, alive, isFollowed) {
    button.className = line.className;
    button.replaceChildren(...line.cloneNode(true).childNodes);
    if (!this.hasPicks && !isFollowed) return;

    const isWon = this.winners.get(slot) === shown[0];
    button.className = "team redrawn";
    button.classList.toggle(this.given.has(slot) ? "won" : "picked", isWon);
    button.classList.toggle("followed", isFollowed);
    const isStart = round === undefined;
    if (isStart && !isWon) return;

    const write = (tag, text) => (button.querySelector(tag).textContent = text);
    write("i", this.field.lines[shown[0]]);
    write("b", shown.map(team => this.teams[team].name).join(" / "));
    if (isStart) return;
    const chance = sumOf(shown.map(team => alive[round][team]));
    write("small", isWon ? "✓" : percent(chance, 0));
  }

  addControls(section) {
    const inOrder = [...this.teams.keys()].sort((a, b) =>
      alphabetically(this.teams[a].name, this.teams[b].name),
    );
    this.menu = element("select", { ariaLabel: "Team to follow" }, new Option("Choose a team", ""));
    for (const team of inOrder) {
      this.menu.append(new Option(`${this.teams[team].name} (${this.field.lines[team]})`, team));
    }
    this.menu.onchange = () => this.follow(this.menu.value ? Number(this.menu.value) : null);

    this.season = element("a", {}, "Its season");
    this.undo = element("button", {}, "Undo");
    this.undo.onclick = () => {
      if (this.history.length > 1) this.history.pop();
      this.draw();
    };
    this.clear = element("button", { ariaLabel: "Clear picks" }, "Clear");
    this.clear.onclick = () => {
      if (this.hasPicks) this.history.push(this.given);
      this.draw();
    };

    // These are never made anew, so that the keyboard stays on one as its chance changes.
    this.rounds = this.field.stages.map(() => element("button"));
    this.hint = element(
      "p",
      {},
      "Choose a team, here or in the bracket, to see its path and its chance in each round.",
    );
    this.odds = element("p", { className: "odds", ariaLive: "polite" });
    const controls = element(
      "div",
      { className: "controls" },
      element("div", { className: "choices" }, this.menu, this.season, this.undo, this.clear),
      element("div", { className: "rounds" }, this.hint, ...this.rounds),
      this.odds,
    );
    section.querySelector(".bracket").before(controls);
    section.addEventListener("keydown", event => {
      if (event.key === "Escape") this.follow(null);
    });

    const clearToo = element("button", { onclick: this.clear.onclick }, "Clear picks");
    this.reminder = element(
      "p",
      { className: "warning" },
      "These chances follow your picks in the bracket. ",
      clearToo,
    );
    this.table.parentElement.before(this.reminder);
  }

  drawControls(alive, path) {
    const team = this.followed;
    this.menu.value = team ?? "";
    this.season.hidden = !this.teams[team]?.games;
    this.season.href = `#team-${this.teams[team]?.id}`;
    this.undo.ariaDisabled = this.history.length === 1;
    this.clear.ariaDisabled = !this.hasPicks;
    this.hint.hidden = team !== null;

    this.rounds.forEach((button, round) => {
      const game = path.find(each => each.round === round);
      button.hidden = !game;
      if (!game) return;
      const chance = element("b", {}, percent(alive[round][team]));
      button.replaceChildren(element("small", {}, this.field.stages[round]), chance);
      button.ariaPressed = this.winners.get(game.name) === team;
      button.ariaDisabled = !this.canPick(team, game);
      button.onclick = () => this.canPick(team, game) && this.pick(team, game);
    });
    this.odds.replaceChildren(...(this.hasPicks ? this.titleOdds(alive.at(-1)) : [this.advice()]));
  }

  advice() {
    if (this.followed === null) return "";
    if (this.field.out.includes(this.followed)) return `${this.teams[this.followed].name} is out.`;
    if (!this.path(this.followed).some(game => this.canPick(this.followed, game))) return "";
    return "Click a round, here or on its path, to pick it that far and see the odds change.";
  }

  titleOdds(chances) {
    const likeliest = [...chances.keys()].filter(team => chances[team] > 0);
    likeliest.sort((a, b) => chances[b] - chances[a]);
    const shown = new Set([this.followed ?? likeliest[0], ...likeliest]);
    const items = [...shown].slice(0, TITLE_ODDS_SHOWN).map(team => {
      const now = percent(chances[team]);
      const before = percent(this.asForecast.at(-1)[team]);
      const change = element("small", {}, now === before ? "" : ` was ${before}`);
      return element("span", {}, `${this.teams[team].name} `, element("b", {}, now), change);
    });
    return [element("span", {}, "Champion:"), ...items];
  }

  drawTable(alive) {
    this.reminder.hidden = !this.hasPicks;
    const headings = [...this.table.tHead.rows[0].cells].map(heading => heading.textContent);
    this.teams.forEach(({ id }, team) => {
      const cells = document.getElementById(`team-${id}`)?.cells ?? [];
      this.field.stages.forEach((stage, round) => {
        const cell = cells[headings.indexOf(stage)];
        if (!cell) return;
        cell.dataset.forecast ??= cell.textContent;
        cell.textContent = this.hasPicks ? percent(alive[round][team]) : cell.dataset.forecast;
        cell.dataset.value = alive[round][team];
        cell.style.setProperty("--shade", alive[round][team].toFixed(2));
      });
    });
  }
}

const brackets = {};
for (const section of all(".drawn")) {
  const { gender } = section.dataset;
  brackets[gender] = new Bracket(section, leagues[gender].field);
}

routes.bracket = id => {
  const team = teams.get(id);
  if (team) showGender(team.gender);
  showView("bracket");
  const position = brackets[gender]?.teams.indexOf(team) ?? -1;
  if (position >= 0) brackets[gender].follow(position);
};
