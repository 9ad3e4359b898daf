// Any two teams: the chance, the margin and the reasons. Python has worked them out for every pair.
const gameExplorer = root.querySelector(".game-explorer");
const gameAnswer = element("div", { ariaLive: "polite" });
const teamList = element("datalist", { id: "team-list" });
const sides = ["Team", "Opponent"].map(label => {
  const box = element("input", { type: "text", autocomplete: "off", spellcheck: false });
  box.setAttribute("list", teamList.id);
  box.onfocus = () => box.select();
  box.oninput = showGame;
  return { box, label: element("label", {}, label, box) };
});
const boxes = element("div", { className: "sides" }, ...sides.map(side => side.label));
gameExplorer.append(boxes, teamList, gameAnswer);

// A table holds each pair once, in tenths, in the row of the later team. A row of zeros is left empty.
function lookUp(table, row, column) {
  return row > column ? (table[row][column] ?? 0) : -(table[column][row] ?? 0);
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
  // In tenths of a per cent above even. The ends stand for less than one, not for certainty.
  const chance = Math.min(Math.max(0.5 + lookUp(matchups.leads, row, column) / 1000, 1e-6), 1 - 1e-6);
  const side = (team, own) => element("div", {}, teamLink(team), " ", element("b", {}, percent(own)));
  const chances = element("div", { className: "chances" }, side(first, chance), " ", side(second, 1 - chance));
  chances.style.setProperty("--chance", `${100 * chance}%`);

  const sentences = [meetingOf(league.field, first, second)];
  if (!matchups.ratings) return [chances, element("p", {}, ...sentences)];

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
  const [first, second] = typed.map(name => findTeams(league, name)[0]);
  const lacking = [first, second].find(team => team && !league.matchups.teams.includes(team.id));
  const say = text => gameAnswer.replaceChildren(element("p", {}, text));

  if (typed.includes("")) return say("Name two teams.");
  if (!first || !second) return say(`No ${gender}'s team here is called “${typed[first ? 1 : 0]}”.`);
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
  sides.forEach((side, number) => (side.box.value = chosen[number].name));
  showGame();
};
