// The page's data (see explorers.py), and what the bracket, a season and a game all need of it.
const leagues = JSON.parse(document.getElementById("data").textContent);
const teams = new Map(); // by TeamID
for (const [gender, league] of Object.entries(leagues)) {
  for (const team of league.teams) teams.set(team.id, Object.assign(team, { gender }));
}

// As `percent` in words.py writes it.
function percent(chance, decimals = 1) {
  const step = 0.01 / 10 ** decimals;
  const written = value => `${(100 * value).toFixed(decimals)}%`;
  if (0 < chance && chance <= step / 2) return `<${written(step)}`;
  if (1 - step / 2 <= chance && chance < 1 - 1e-12) return `>${written(1 - step)}`;
  return written(chance);
}

function signed(points, decimals = 1) {
  const size = Math.abs(points).toFixed(decimals);
  return (points < 0 && Number(size) ? "-" : "+") + size;
}

function teamLink(team) {
  return element("a", { href: `#team-${team.id}` }, team.name);
}

// A team's games in the tournament so far.
function tournamentGames(team) {
  const { field } = leagues[team.gender];
  const position = field?.teams.indexOf(team.id);
  const own = field?.played.filter(game => game.includes(position)) ?? [];
  return own.map(([winner, loser]) => ({
    winner: teams.get(field.teams[winner]),
    loser: teams.get(field.teams[loser]),
    round: field.round_names[field.rounds[winner][loser]],
  }));
}

// A heading that is a number's has its cells on the right.
function gridOf(headings, rows, numbers) {
  const cells = (tag, row) =>
    row.map((cell, column) =>
      element(tag, { className: numbers.includes(column) ? "number" : "" }, ...[cell].flat()),
    );
  const head = element("thead", {}, element("tr", {}, ...cells("th", headings)));
  const body = element("tbody", {}, ...rows.map(row => element("tr", {}, ...cells("td", row))));
  return element("div", { className: "scroll" }, element("table", {}, head, body));
}

// Names

const SAME_WORD = new Map([
  ["state", "st"],
  ["saint", "st"],
  ["mount", "mt"],
  ["fort", "ft"],
  ["and", ""],
  ["the", ""],
]);

// As `normalised` in tables/name_index.py.
function normalised(name) {
  const unaccented = name.normalize("NFKD").replace(/\p{M}/gu, "");
  const words =
    unaccented
      .toLowerCase()
      .replaceAll("s&t", "sandt")
      .match(/[\p{L}\p{N}]+/gu) ?? [];
  return words.map(word => SAME_WORD.get(word) ?? word).join("");
}

// As in "(1) Duke", "No. 1 Duke", "Duke 1", "Duke (32-2)" and "Tennessee Lady Volunteers".
const DECORATIONS = /^(no\.)?\W*\d{1,3}\b\W*|\s\(?\d{1,2}(-\d+)?\)?\**$|\blady\b/gi;

// Those that go by what was typed come first, and then those whose name it may be the start of.
function findTeams(league, typed) {
  const whole = normalised(typed.replace(DECORATIONS, ""));
  if (!whole) return [];
  const finished = whole.replace(/sta(t|te)?$|^sain?$/, "st"); // on the way to State or Saint
  const beginsSo = name => name.startsWith(whole) || name.startsWith(finished);

  const exact = league.teams.filter(team => team.names.includes(whole) || `${team.id}` === whole);
  const byStart = league.teams.filter(team => fullNames(team).some(beginsSo));
  const byLaterWord = league.teams.filter(team => endings(team.name).some(beginsSo));
  // Duke is not the start of Duquesne's Dukes.
  const byMascot = exact.length ? [] : league.teams.filter(team => team.mascots.some(beginsSo));
  return [...new Set([...exact, ...byStart, ...byLaterWord, ...byMascot])];
}

function fullNames(team) {
  const schools = [...team.names, ...team.shared];
  const withMascots = team.mascots.flatMap(mascot => schools.map(school => school + mascot));
  return [...schools, ...withMascots];
}

// The name from each of its words on, so that "Carolina" finds North Carolina.
function endings(name) {
  const words = name.split(" ");
  return words.map((_, first) => normalised(words.slice(first).join(" ")));
}

// A row is found by any name of a team in it. In the table of teams, also by its conference.
for (const table of all("table:has(a[href^='#team-'])")) {
  const headings = [...table.tHead.rows[0].cells].map(heading => heading.textContent);
  const conferenceOf = row => row.cells[headings.indexOf("Conference")]?.textContent ?? "";
  const byConference = typed => row =>
    conferenceOf(row).toLowerCase().startsWith(typed.toLowerCase());
  const otherSearch = table.closest(".teams") ? byConference : searchByWords;

  teamSearches.set(table, typed => {
    const found = Object.values(leagues).flatMap(league => findTeams(league, typed));
    const links = new Set(found.map(team => `#team-${team.id}`));
    const matchesOtherwise = otherSearch(typed);
    return row =>
      all("a", row).some(link => links.has(link.getAttribute("href"))) || matchesOtherwise(row);
  });
}
