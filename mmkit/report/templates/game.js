// Any two teams: the chance, the margin and the reasons. Python has worked them out for every pair.
const gameExplorer = root.querySelector(".game-explorer");
const gameAnswer = element("div", { ariaLive: "polite" });
const teamList = element("datalist", { id: "team-list" });
const sides = ["Team", "Opponent"].map(label => {
  const box = element("input", { type: "text", autocomplete: "off", spellcheck: false });
  box.setAttribute("list", teamList.id);
  box.onfocus = () => box.select();
  const side = { box, label: element("label", {}, label, box), team: null };
  box.oninput = () => {
    [side.team] = findTeams(leagues[gender], box.value.trim());
    showGame();
  };
  return side;
});
const boxes = element("div", { className: "sides" }, ...sides.map(side => side.label));
gameExplorer.append(boxes, teamList, gameAnswer);

// A table holds each pair once, in tenths, in the row of the later team. A row of zeros is left empty.
function lookUp(table, row, column) {
  return row > column ? (table[row][column] ?? 0) : -(table[column][row] ?? 0);
}

// A lead of 500 tenths of a per cent is all but certain, and only one of 501 is certain.
function chanceOf({ leads }, row, column) {
  const lead = lookUp(leads, row, column);
  const size = Math.abs(lead) > 500 ? 500 : Math.min(Math.abs(lead), 499.9);
  return 0.5 + (Math.sign(lead) * size) / 1000;
}

function marginOf({ ratings, beyond_ratings }, row, column) {
  if (row < column) return -marginOf({ ratings, beyond_ratings }, column, row);
  const gap = Math.round(10 * (ratings[row] - ratings[column]));
  return (gap + lookUp(beyond_ratings, row, column)) / 10;
}

function edge(points, first, second) {
  const size = Math.abs(points).toFixed(1);
  return Number(size) ? `${(points > 0 ? first : second).name} by ${size}` : "level";
}

function meetingOf(field, first, second) {
  const met = tournamentGames(first).find(game => [game.winner, game.loser].includes(second));
  if (met) return `They met in the ${met.round}, and ${met.winner.name} won.`;

  const positions = [first, second].map(team => field?.teams.indexOf(team.id) ?? -1);
  const out = [first, second].filter((_, side) => field?.out.includes(positions[side]));
  if (out.length) return `Out of the tournament: ${out.map(team => team.name).join(" and ")}.`;
  if (positions.includes(-1)) return "";
  return `They would meet in the ${field.round_names[field.rounds[positions[0]][positions[1]]]}.`;
}

function reasonsOf(matchups, first, second, row, column) {
  const rows = matchups.labels.map((label, part) => {
    const [own, other] = [matchups.parts[row][part], matchups.parts[column][part]];
    return [label, edge(own - other, first, second), signed(own), signed(other)];
  });
  for (const [label, table] of Object.entries(matchups.extras)) {
    const tenths = lookUp(table, row, column);
    if (tenths) rows.push([label, edge(tenths / 10, first, second), "", ""]);
  }
  const margin = edge(marginOf(matchups, row, column), first, second);
  rows.push([element("b", {}, "In all"), element("b", {}, margin), "", ""]);
  return gridOf(["Why", "Edge, in points", first.name, second.name], rows, [2, 3]);
}

function describeGame(league, first, second) {
  const { matchups } = league;
  const [row, column] = [first, second].map(team => matchups.teams.indexOf(team.id));
  const chance = chanceOf(matchups, row, column);
  const side = (team, own) =>
    element("div", {}, teamLink(team), " ", element("b", {}, percent(own)));
  const chances = element(
    "div",
    { className: "chances" },
    side(first, chance),
    " ",
    side(second, 1 - chance),
  );
  chances.style.setProperty("--chance", `${100 * chance}%`);

  const sentences = [meetingOf(league.field, first, second)];
  if (!matchups.ratings) {
    const elsewhere =
      "A submission holds only chances. The report of mmkit's own entry has reasons too.";
    return [chances, element("p", {}, ...sentences), element("p", { className: "key" }, elsewhere)];
  }

  const margin = marginOf(matchups, row, column);
  const favourite = chance >= 0.5 ? first : second;
  sentences.unshift(`${favourite.name} is favoured by ${Math.abs(margin).toFixed(1)} points.`);
  if (!matchups.is_forecast[row] || !matchups.is_forecast[column]) {
    sentences.push("The submission lacks this game, so this is from the two ratings.");
  }
  const notes = [league.about_rating, ...league.about_parts].map(note => element("p", {}, note));
  const reasons = reasonsOf(matchups, first, second, row, column);
  return [chances, element("p", { className: "margin" }, sentences.join(" ")), reasons, ...notes];
}

function showGame() {
  const league = leagues[gender];
  const typed = sides.map(side => side.box.value.trim());
  const [first, second] = sides.map(side => side.team);
  const lacking = [first, second].find(team => team && !league.matchups.teams.includes(team.id));
  const say = text => gameAnswer.replaceChildren(element("p", {}, text));

  if (typed.includes("")) return say("Name two teams.");
  if (!first || !second)
    return say(`No ${gender}'s team here is called “${typed[first ? 1 : 0]}”.`);
  if (first === second) return say("Choose two different teams.");
  if (lacking) return say(`This page has no chances for ${lacking.name}.`);
  gameAnswer.replaceChildren(...describeGame(league, first, second));
  history.replaceState({ gender }, "", `#head-to-head-${first.id}-${second.id}`);
}

routes["head-to-head"] = (...ids) => {
  const named = ids.map(id => teams.get(id)).filter(Boolean);
  if (named.length) showGender(named[0].gender);
  showView("head-to-head");

  const league = leagues[gender];
  const names = league.matchups.teams.map(id => teams.get(id).name).sort(alphabetically);
  teamList.replaceChildren(...names.map(name => new Option(name)));
  const chosen = [...new Set([...named, ...league.teams.slice(0, 2)])];
  sides.forEach((side, number) => {
    side.team = chosen[number];
    side.box.value = side.team.name;
  });
  showGame();
};
