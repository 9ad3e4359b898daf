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

// A heading that is a number's has its cells on the right.
function gridOf(headings, rows, numbers) {
  const cells = (tag, row) =>
    row.map((cell, column) =>
      element(tag, { className: numbers.includes(column) ? "number" : "" }, ...[cell].flat()));
  const head = element("thead", {}, element("tr", {}, ...cells("th", headings)));
  const body = element("tbody", {}, ...rows.map(row => element("tr", {}, ...cells("td", row))));
  return element("div", { className: "scroll" }, element("table", {}, head, body));
}

// Names

const SAME_WORD = new Map([
  ["state", "st"], ["saint", "st"], ["mount", "mt"], ["fort", "ft"], ["and", ""], ["the", ""],
]);

// As `normalised` in tables/names.py.
function normalised(name) {
  const unaccented = name.normalize("NFKD").replace(/\p{M}/gu, "");
  const words = unaccented.toLowerCase().replaceAll("s&t", "sandt").match(/[\p{L}\p{N}]+/gu) ?? [];
  return words.map(word => SAME_WORD.get(word) ?? word).join("");
}

// Those that go by what was typed come first, and then those whose name it may be the start of.
function findTeams(league, typed) {
  const whole = normalised(typed.replace(/^\W*\d{1,2}\b\W*|\blady\b/gi, "")); // "(1) Duke"
  const starts = [whole, whole.replace(/sta(t|te)?$|^sain?$/, "st")]; // on the way to State
  if (!whole) return [];

  const fullNames = team =>
    [...team.names, ...team.shared].flatMap(name => [name, ...team.mascots.map(mascot => name + mascot)]);
  const laterWords = team => team.name.split(" ").map((_, word, words) => words.slice(word));
  const pieces = team => [...laterWords(team).map(words => normalised(words.join(" "))), ...team.mascots];
  const beginsSo = name => starts.some(start => name.startsWith(start));
  const tests = [
    team => team.names.includes(whole) || String(team.id) === whole,
    team => fullNames(team).some(beginsSo),
    team => pieces(team).some(beginsSo),
  ];
  return [...new Set(tests.flatMap(test => league.teams.filter(test)))];
}

for (const table of all(".teams table")) {
  const league = leagues[table.closest("[data-gender]").dataset.gender];
  const conference = [...table.tHead.rows[0].cells].findIndex(each => each.textContent === "Conference");
  teamSearches.set(table, typed => {
    const rows = new Set(findTeams(league, typed).map(team => `team-${team.id}`));
    const inConference = row => row.cells[conference]?.textContent.toLowerCase() === typed.toLowerCase();
    return row => rows.has(row.id) || inConference(row);
  });
}
