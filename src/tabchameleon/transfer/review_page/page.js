// The page's three views: a question, the table of all columns, and the end of the questions that matter.

const ROWS_AT_ONCE = 100;
const view = document.getElementById("view");
let onPageKey = () => {};

function show(name, ...children) {
  view.replaceChildren(...children.flat().filter(Boolean));
  onPageKey = () => {};
  for (const own of ["questions", "table"]) document.getElementById(`show-${own}`).setAttribute("aria-pressed", own === name);
  showProgress();
}

function showProgress() {
  const told = toldMatches(), { matter, questions } = content;
  const done = questions.slice(0, matter).filter(question => isAnswered(question, told)).length;
  const progress = matter ? `${done} of the ${plural(matter, "question")} that matter${matter === 1 ? "s" : ""} most ${done === 1 ? "is" : "are"} answered.`
    : "No question matters much: the map is sure where it counts.";
  document.getElementById("progress").textContent = progress + (isKept ? "" : " This browser will not keep the answers, so save them before you leave.");
}

function begin(heading) {
  window.scrollTo(0, 0);
  heading.focus({ preventScroll: true });
}

// Goes to a place in the list of questions. Going on from the last one that matters leads to a pause.
function go(place, from) {
  const told = toldMatches(), { matter, questions } = content;
  while (from !== undefined && place < questions.length && isAnswered(questions[place], told)) place += 1;
  if (place >= questions.length || (from < matter && place >= matter)) return showEnd(place);
  Object.assign(state, { at: place, started: true });
  keep();
  showQuestion(questions[place], place);
}

// Without a `place`, it was opened from the table, and leads back there.
function showQuestion(question, place, isRedrawn = false) {
  const focused = document.activeElement.id, opened = isRedrawn && Boolean(document.querySelector("#more[open]"));
  const redraw = () => showQuestion(question, place, true);
  const asked = "labels" in question ? labelQuestion(question, redraw) : columnQuestion(question, redraw, opened);
  const isListed = place !== undefined, next = () => isListed ? go(place + 1, place) : showTable();
  const clear = () => { asked.clear(); delete state.settled[keyOf(question)]; keep(); showQuestion(question, place); };
  const button = (id, text, onclick, disabled) => element("button", { type: "button", id, onclick, disabled }, text);
  const heading = element("h2", { tabindex: -1 }, asked.title), isDone = isAnswered(question);
  const onsubmit = event => { event.preventDefault(); if (asked.confirm()) next(); };
  const form = element("form", { onsubmit },
    heading,
    element("p", { class: "quiet" },
      isListed && `Question ${place + 1}${place < content.matter ? ` of ${content.matter}` : ", one of those that hardly matter"}. `,
      isDone ? element("span", { class: "tag answered" }, "answered") : "Our best guess is selected. Correct it, confirm it, or skip it."),
    asked.form,
    element("div", { class: "actions" },
      element("p", { class: "quiet", id: "chosen" }),
      element("button", { type: "submit", id: "confirm", class: "primary" }, "Confirm"),
      button("skip", !isListed ? "Close" : isDone ? "Next" : "Skip", next),
      isListed && button("back", "Back", () => go(place - 1), place === 0),
      button("clear", "Undo answer", clear, !isDone)));
  show(isListed ? "questions" : "table", form);
  showChosen();
  form.addEventListener("input", showChosen);
  onPageKey = event => {
    if (event.key === "Enter" && !event.target.matches("button, summary")) onsubmit(event);
    if (!isListed || event.target.matches("select") || !["PageDown", "PageUp"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "PageDown") next();
    else if (place > 0) go(place - 1);
  };
  if (isRedrawn && document.getElementById(focused)) document.getElementById(focused).focus({ preventScroll: true });
  else if (!isRedrawn) begin(heading);
}

// The buttons stay in view while the choices may not, so what Confirm would save is repeated beside them.
function showChosen() {
  const ticked = name => document.querySelector(`input[name=${name}]:checked`), other = document.getElementById("other");
  if (!other) return;
  const match = ticked("match") ? (ticked("match").parentElement.querySelector(".text") || {}).firstChild || ticked("match").nextSibling : null;
  const how = ticked("how"), field = how && how.closest(".choice").querySelector("select, input[type=text]");
  const parts = [match ? match.textContent : other.selectedOptions[0].text.split(" \u00b7 ")[0],
    how && `${how.parentElement.textContent} ${field ? field.value : ""}`];
  document.getElementById("chosen").textContent = `Selected: ${parts.filter(Boolean).join(" \u00b7 ")}`;
}

function showEnd(place) {
  const told = toldMatches(), rest = content.questions.length - place;
  const skipped = content.questions.slice(0, content.matter).findIndex(question => !isAnswered(question, told));
  const heading = element("h2", { tabindex: -1 }, rest > 0 ? "The rest hardly matter" : "That was the last question");
  show("questions", heading,
    rest > 0 && element("p", {}, `${plural(rest, "more question")} could change the predictions only a little. You can stop here.`),
    element("div", { class: "actions" },
      element("button", { type: "button", class: "primary", id: "finish", onclick: save }, "Save the map"),
      skipped >= 0 && element("button", { type: "button", onclick: () => go(skipped) }, "Go to a skipped question"),
      rest > 0 && element("button", { type: "button", id: "go-on", onclick: () => go(place) }, "Answer the rest too")));
  begin(heading);
}

function cellButton(question, text, tags, label) {
  const onclick = () => showQuestion(question);
  return element("td", {}, element("button", { type: "button", onclick, class: text ? undefined : "absent", "aria-label": label }, text || "\u2013", " ", tags));
}

function tagOf(t, j) {
  const column = columnOf(t, j), answer = state.answers[`${t}:${j}`];
  if (answer && answer.moved) return element("span", { class: "tag" }, "check");
  if (answer) return element("span", { class: "tag answered" }, answer.ignore ? "ignored" : "answered");
  return (column.doubts.length > 0 || !column.sure) && element("span", { class: "tag" }, "check");
}

// Each row is its words for the search, and a function that makes its cells.
function sourceRows() {
  const matches = content.tables.map((_, t) => matchesOf(t));
  const places = matches.map(own => new Map(own.map((k, j) => [k, j])));
  const concepts = content.concepts.map((concept, k) => ({ concept, k })).sort((a, b) => b.concept.strength - a.concept.strength);
  const isStored = concept => !content.tables.some(table => table.name === concept.members[0][0]);
  const cell = (t, j) => cellButton({ table: t, column: j }, columnOf(t, j).name, tagOf(t, j));
  const linked = concepts.filter(({ concept, k }) => isStored(concept) || places.some(own => own.has(k))).map(({ concept, k }) => [
    [concept.name, ...places.map((own, t) => own.has(k) ? columnOf(t, own.get(k)).name : "")].join(" "),
    () => [element("th", { scope: "row" }, concept.name), content.tables.map((table, t) => places[t].has(k) ? cell(t, places[t].get(k))
      : cellButton({ table: t, concept: k }, "", null, `Find ${concept.name} at ${table.name}`))],
  ]);
  const apart = matches.flatMap((own, t) => own.flatMap((k, j) => k !== null ? [] : [[
    columnOf(t, j).name,
    () => [element("th", { scope: "row" }, "(on its own)"), content.tables.map((_, other) => other === t ? cell(t, j) : element("td"))],
  ]]));
  return [["Shared column", ...content.tables.map(table => table.name)], [...linked, ...apart]];
}

function siteRows() {
  const matches = matchesOf(0), { name, columns } = content.tables[0];
  const matchName = j => matches[j] === null ? "(no match)" : content.concepts[matches[j]].name;
  return [[`Column of ${name}`, "Column of the sources", "Values"], columns.map((column, j) => [
    `${column.name} ${matchName(j)}`,
    () => [element("th", { scope: "row" }, column.name), cellButton({ table: 0, column: j }, matchName(j), tagOf(0, j)),
      element("td", { class: "quiet" }, valuesInBrief(column))],
  ])];
}

let sought = "", shownRows = ROWS_AT_ONCE;

function showTable() {
  const [headings, rows] = content.ofSources ? sourceRows() : siteRows(), body = element("tbody");
  const more = element("button", { type: "button", onclick: () => { shownRows += ROWS_AT_ONCE; fill(); } }, "Show more");
  const fill = () => {
    const found = rows.filter(([words]) => words.toLowerCase().includes(sought.toLowerCase()));
    body.replaceChildren(...found.slice(0, shownRows).map(([, cells]) => element("tr", {}, cells())));
    more.hidden = found.length <= shownRows;
  };
  const labels = content.tables.map((table, t) => !table.labels.length ? element("td") : cellButton({ table: t, labels: true },
    table.labels.slice(0, 3).map((label, c) => `${label.text} \u2192 ${(content.classes[(state.labels[t] || {})[c] ?? label.class] || { text: "none" }).text}`).join(", "),
    state.labels[t] ? element("span", { class: "tag answered" }, "answered") : table.labelDoubt && element("span", { class: "tag" }, "check")));
  const heading = element("h2", { tabindex: -1 }, content.ofSources ? "Which columns hold the same thing?" : "All columns");
  const oninput = event => { sought = event.target.value; fill(); };
  fill();
  show("table", heading,
    element("p", {}, content.ofSources
      ? "Each row is one thing that is measured, the most telling first, with its column at each source. A dash means that none was found. Choose a cell to correct it, or let the questions lead you."
      : "Choose a match to correct it."),
    element("div", { class: "tools" },
      content.ofSources && element("button", { type: "button", class: "primary", id: "start", onclick: resume }, state.started ? "Go on with the questions" : "Start the questions"),
      element("input", { type: "search", id: "search", placeholder: "Find a column", "aria-label": "Find a column", value: sought, oninput })),
    element("div", { class: "scroll" }, element("table", {},
      element("thead", {}, element("tr", {}, headings.map(text => element("th", { scope: "col" }, text)))),
      content.tables.some(table => table.labels.length) && element("tbody", {}, element("tr", {}, element("th", { scope: "row" }, "(labels)"), labels)),
      body)),
    more);
  begin(heading);
}

function save() {
  const text = mapText(), mark = /[^\0-\x7f]/.test(text) ? "\ufeff" : ""; // Excel needs it to read accents
  const href = URL.createObjectURL(new Blob([mark + text], { type: "text/csv" }));
  element("a", { href, download: content.mapName }).click();
  document.getElementById("progress").textContent = `Saved ${content.mapName} among your downloads, with ${plural(mapLines().length, "line")}.`;
}

const resume = () => go(state.at);

document.getElementById("save").addEventListener("click", save);
document.getElementById("show-table").addEventListener("click", showTable);
document.getElementById("show-questions").addEventListener("click", resume);
document.addEventListener("keydown", event => onPageKey(event));
if (content.ofSources && !state.started) showTable();
else resume();
