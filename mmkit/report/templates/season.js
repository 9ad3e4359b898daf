// Any team's season: its rating and the parts of that, who is missing, a chart, and its games.
const VENUES = ["home", "away", "neutral"];
const CHART = { height: 240, left: 36, right: 12, top: 12, bottom: 24, points: 20 };

function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function gamesOf(team) {
  const league = leagues[team.gender];
  const [days, opponents, venues, scored, allowed, levels] = team.games;
  return days.map((day, game) => ({
    day,
    date: league.dates[day],
    opponent: league.teams[opponents[game]],
    venue: VENUES[venues[game]],
    won: scored[game] > allowed[game],
    score: `${scored[game]}-${allowed[game]}`,
    level: levels[game],
  }));
}

const resultOf = game => `${game.won ? "W" : "L"} ${game.score}`;

// Its row in the table of teams, as it was before any picks.
function factsOf(team) {
  const row = document.getElementById(`team-${team.id}`);
  const headings = row.closest("table").tHead.rows[0].cells;
  const facts = [...row.cells].slice(1).filter(cell => cell.textContent);
  return element(
    "dl",
    {},
    ...facts.map(cell =>
      element(
        "div",
        {},
        element("dt", {}, headings[cell.cellIndex].textContent),
        element("dd", {}, cell.dataset.forecast ?? cell.textContent),
      ),
    ),
  );
}

function ratingOf(team) {
  const league = leagues[team.gender];
  const parts = league.rating_parts.map((label, part) => [label, signed(team.rating_parts[part])]);
  const rows = parts.filter(([, points]) => Number(points));
  rows.push([element("b", {}, "Rating now"), element("b", {}, signed(team.rating))]);
  const notes = league.about_parts.map(note => element("p", {}, note));
  return [gridOf(["", "Points"], rows, [1]), ...notes];
}

function chartOf(team, games, width) {
  const levels = [team.rating, ...games.map(game => game.level)];
  const low = CHART.points * Math.floor(Math.min(...levels) / CHART.points);
  const high = CHART.points * (Math.floor(Math.max(...levels) / CHART.points) + 1);
  const dates = Object.entries(leagues[team.gender].dates);
  const [firstDay, lastDay] = [Number(dates[0][0]) - 1, Number(dates.at(-1)[0])];
  const [right, bottom] = [width - CHART.right, CHART.height - CHART.bottom];
  const x = day => CHART.left + ((right - CHART.left) * (day - firstDay)) / (lastDay - firstDay);
  const y = level => bottom - ((bottom - CHART.top) * (level - low)) / (high - low);
  const across = (level, kind) =>
    svgElement("line", { x1: CHART.left, x2: right, y1: y(level), y2: y(level), class: kind });

  const label = `How ${team.name} played in each game`;
  const chart = svgElement("svg", {
    viewBox: `0 0 ${width} ${CHART.height}`,
    role: "img",
    "aria-label": label,
  });
  for (let level = low; level <= high; level += CHART.points) {
    const place = { x: CHART.left - 6, y: y(level) + 4, "text-anchor": "end" };
    chart.append(across(level, "rule"), svgElement("text", place, signed(level, 0)));
  }
  for (const [day, date] of dates.filter(([, date]) => date.startsWith("1 "))) {
    chart.append(
      svgElement("text", { x: x(day), y: CHART.height - 6, "text-anchor": "middle" }, date),
    );
  }
  chart.append(across(team.rating, "rating"));
  for (const game of games) {
    const dot = { cx: x(game.day), cy: y(game.level), r: 4.5, class: game.won ? "win" : "loss" };
    const title = svgElement("title", {}, `${game.date}, ${game.opponent.name}: ${resultOf(game)}`);
    chart.append(svgElement("circle", dot, title));
  }
  return chart;
}

function tableOf(games) {
  const rows = games.map(game => [
    [teamLink(game.opponent), element("small", {}, ` No. ${game.opponent.rank}`)],
    game.date,
    game.venue,
    element("span", { className: game.won ? "win" : "loss" }, resultOf(game)),
    signed(game.level, 0),
  ]);
  return gridOf(["Opponent", "Date", "Where", "Result", "Played like"], rows, [4]);
}

function showSeason(team) {
  const league = leagues[team.gender];
  const games = gamesOf(team);
  const block = (title, ...parts) => element("div", {}, element("h3", {}, title), ...parts);
  const paragraph = text => element("p", {}, text);

  const links = element("p", { className: "links" });
  if (league.matchups.teams.includes(team.id)) {
    links.append(element("a", { href: `#head-to-head-${team.id}` }, "Against another team"));
  }
  if (league.field?.teams.includes(team.id)) {
    links.append(element("a", { href: `#bracket-${team.id}` }, "Its path in the bracket"));
  }

  const heading = element("h2", {}, team.name);
  const played = block("How it played");
  const results = tournamentGames(team).map(({ winner, loser, round }) =>
    winner === team
      ? element("p", {}, `${round}: beat `, teamLink(loser))
      : element("p", {}, `${round}: lost to `, teamLink(winner)),
  );
  const summary = element(
    "div",
    {},
    results.length ? block("In the tournament", ...results) : "",
    block("Its rating", ...ratingOf(team)),
    block("Who is missing", ...(team.news ?? [league.no_news]).map(paragraph)),
    played,
  );
  const columns = element(
    "div",
    { className: "columns" },
    summary,
    block("Its regular season", tableOf(games)),
  );
  root.querySelector(".season-explorer").replaceChildren(heading, links, factsOf(team), columns);

  const key = "A dot is a win and a ring is a loss. The line is its rating now.";
  const legend = element("p", { className: "key" }, `${key} ${league.played_like}`);
  played.append(chartOf(team, games, played.clientWidth), legend);
}

// A page of somebody's submission has no ratings, so there a team's name leads to its path.
routes.team = id => {
  const team = teams.get(id);
  if (!team) return showView("teams");
  if (!team.games) return routes.bracket(id);
  showGender(team.gender);
  showView("season", "teams");
  showSeason(team);
};
