// Sorting, searching and looking up.
// Every number was worked out in Python, and text is only ever set as text.
const SEARCH_FROM = 20; // rows
const alphabetically = new Intl.Collator("en", { numeric: true }).compare;

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function sortRows(body, column, numeric, descending) {
  const byValue = (a, b) => a.dataset.value - b.dataset.value;
  const byText = (a, b) => alphabetically(a.textContent, b.textContent);
  const compare = numeric ? byValue : byText;
  const direction = descending ? -1 : 1;

  // Rows with an empty cell are left where they fall, at the bottom.
  const filled = [...body.rows].filter(row => row.cells[column].textContent);
  filled.sort((a, b) => direction * compare(a.cells[column], b.cells[column]));
  body.prepend(...filled);
}

function makeSortable(table) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    const numeric = heading.classList.contains("number");
    heading.replaceChildren(element("button", { textContent: heading.textContent, title: "Sort" }));
    heading.onclick = () => {
      // A first click puts the largest number on top, or text from A. The next one reverses it.
      const descending = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
      headings.forEach(other => other.removeAttribute("aria-sort"));
      heading.ariaSort = descending ? "descending" : "ascending";
      sortRows(table.tBodies[0], column, numeric, descending);
    };
  });
}

function makeSearchable(table) {
  const label = "Search this table";
  const box = element("input", { type: "search", placeholder: label, ariaLabel: label });
  box.oninput = () => {
    const words = box.value.toLowerCase().split(/\s+/);
    for (const row of table.tBodies[0].rows) {
      const text = [...row.cells].map(cell => cell.textContent).join(" ").toLowerCase();
      row.hidden = !words.every(word => text.includes(word));
    }
  };
  table.parentElement.before(box);
}

// The container holds the fields of a Lookup (see page.py), as JSON.
function makeLookup(container) {
  const { teams, chances, rounds, round_names, out } = JSON.parse(container.textContent);
  const inOrder = [...teams.keys()].sort((a, b) => alphabetically(teams[a], teams[b]));
  const teamMenu = menu("Team", 0);
  const opponentMenu = menu("Opponent", 1);
  const answer = element("output");

  function menu(label, chosen) {
    const select = element("select", { ariaLabel: label, onchange: update });
    select.append(...inOrder.map(team => new Option(teams[team], team)));
    select.value = chosen;
    return select;
  }

  function describe(a, b) {
    if (a === b) return "Choose two different teams.";
    const sides = `${teams[a]} ${chances[a][b]}, ${teams[b]} ${chances[b][a]}`;
    const beaten = [a, b].filter(team => out.includes(Number(team))).map(team => teams[team]);
    if (beaten.length) return `${sides}. Out of the tournament: ${beaten.join(" and ")}.`;
    return `${sides}. They would meet in the ${round_names[rounds[a][b]]}.`;
  }

  function update() {
    answer.textContent = describe(teamMenu.value, opponentMenu.value);
  }

  update();
  container.append(teamMenu, opponentMenu, answer);
  container.closest("section").hidden = false;
}

for (const table of document.querySelectorAll("table")) {
  makeSortable(table);
  if (table.tBodies[0].rows.length >= SEARCH_FROM) makeSearchable(table);
}
document.querySelectorAll(".lookup").forEach(makeLookup);
