// What every page does: views, the switch between men and women, sorting, searching and copying.
// Text is only ever set as text, never as HTML.
const SORT_FROM = 10; // rows
const SEARCH_FROM = 30;
const alphabetically = new Intl.Collator("en", { numeric: true }).compare;
const root = document.querySelector(".mmkit");
const all = (selector, within = root) => [...within.querySelectorAll(selector)];

// Other scripts add to these. A route is given the TeamIDs in an address such as #team-1181.
const routes = {};
const teamSearches = new Map(); // by table: gives the test of a row, for what was typed
let gender = root.querySelector("[data-gender]")?.dataset.gender;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Views

function showView(id, underTab = id) {
  const views = all(".view");
  const shown = views.find(view => view.id === id) ?? views[0];
  for (const view of views) view.classList.toggle("away", view !== shown);
  root.classList.toggle("one-view", shown !== views[0]);

  // The switch is there only where it would change something.
  const hasGenders = shown.matches(".explorer, :has([data-gender])");
  for (const control of all(".switch")) control.hidden = !hasGenders;

  const tab = `#${shown.id === id ? underTab : shown.id}`;
  for (const link of all(".views a")) link.ariaCurrent = link.hash === tab ? "page" : null;
}

function showGender(chosen) {
  gender = chosen;
  history.replaceState({ gender }, ""); // so that Back and Reload return to it
  for (const section of all("[data-gender]")) {
    section.classList.toggle("away", section.dataset.gender !== gender);
  }
  for (const button of all(".switch button")) button.ariaPressed = button.value === gender;
}

function followAddress() {
  const [name, ...teams] = location.hash.slice(1).split(/-(?=\d)/);
  showGender(history.state?.gender ?? gender);
  if (Object.hasOwn(routes, name)) routes[name](...teams.map(Number));
  else showView(name);
}

function switchGender(chosen) {
  if (chosen === gender) return;
  showGender(chosen);
  // An address may name the other gender's teams, so it gives way to its view's.
  history.replaceState({ gender }, "", root.querySelector(".views [aria-current]")?.hash);
  followAddress();
}

// Tables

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
    const name = heading.textContent;
    if (!name || heading.matches(".interval")) return;
    const numeric = heading.matches(".number");
    const largestFirst = numeric && !/^(rank|seed|defence)$/i.test(name);
    heading.replaceChildren(element("button", { title: "Sort" }, name));
    heading.onclick = () => {
      // A first click puts the best number on top, or text from A. The next one reverses it.
      const descending = heading.ariaSort ? heading.ariaSort === "ascending" : largestFirst;
      headings.forEach(other => other.removeAttribute("aria-sort"));
      heading.ariaSort = descending ? "descending" : "ascending";
      sortRows(table.tBodies[0], column, numeric, descending);
    };
  });
}

function searchByWords(typed) {
  const words = typed.toLowerCase().split(/\s+/);
  return row => {
    const text = [...row.cells]
      .map(cell => cell.textContent)
      .join(" ")
      .toLowerCase();
    return words.every(word => text.includes(word));
  };
}

function makeSearchable(table) {
  const search = teamSearches.get(table) ?? searchByWords;
  const label = teamSearches.has(table) ? "Find a team" : "Search this table";
  const box = element("input", { type: "search", placeholder: label, ariaLabel: label });
  const found = element("output");
  box.oninput = () => {
    const rows = [...table.tBodies[0].rows];
    const typed = box.value.trim();
    const matches = search(typed);
    for (const row of rows) row.hidden = typed !== "" && !matches(row);

    const count = rows.filter(row => !row.hidden).length;
    found.textContent = typed && `${count} of ${rows.length}`;
    if (count === 0) found.textContent = `Nothing here matches “${typed}”.`;
  };
  table.parentElement.before(element("div", { className: "search" }, box, found));
}

// Buttons

function makeCopyable(command) {
  const button = element("button", {}, "Copy");
  button.onclick = async () => {
    const code = command.querySelector("code");
    getSelection().selectAllChildren(code); // for a browser that refuses the clipboard
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  };
  button.onblur = () => (button.textContent = "Copy");
  command.append(button);
}

function makePrintable(section) {
  const button = section.querySelector(".print");
  button.hidden = false;
  button.onclick = () => {
    section.classList.add("alone");
    print();
  };
  addEventListener("afterprint", () => section.classList.remove("alone"));
}

// html.py calls this, after any other scripts.
function start() {
  root.classList.add("started");
  for (const table of all("table")) {
    const rows = table.tBodies[0].rows.length;
    if (rows >= SORT_FROM) makeSortable(table);
    if (rows >= SEARCH_FROM) makeSearchable(table);
  }
  all(".command").forEach(makeCopyable);
  all(".drawn").forEach(makePrintable);
  for (const link of all(".views a")) link.hidden = false;
  for (const button of all(".switch button")) button.onclick = () => switchGender(button.value);

  // The browser would jump to a view's top, past the links to the others.
  const linksFollowed = new Map(); // by the address that they were on
  root.addEventListener("click", event => {
    const link = event.target.closest("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    linksFollowed.set(location.hash, link);
    history.pushState({ gender }, "", link.hash);
    scrollTo(0, 0);
    followAddress();
    if (!link.closest("nav")) root.querySelector(".view:not(.away)").focus({ preventScroll: true });
  });
  addEventListener("popstate", () => {
    followAddress();
    linksFollowed.get(location.hash)?.focus();
  });
  for (const view of all(".view")) view.tabIndex = -1;
  followAddress();
}
