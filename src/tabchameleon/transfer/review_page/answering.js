// The form of one question. A question is about a column, about a concept, or about a table's labels.
// What is on the screen is a draft, which becomes an answer when it is changed or confirmed.

const MOST_OFFERED = 3, LONG_LIST = 200;
// In words, because candidates from several sources can all be right, and their probabilities add up to over 1.
const LIKELIHOODS = [[0.9, "very likely"], [0.5, "likely"], [0.15, "possible"], [0, "unlikely"]];
const ALPHABET = new Intl.Collator("en", { numeric: true });

function radio(group, value, checked, choose, label, ...beside) {
  const input = element("input", { type: "radio", name: group, id: `${group}-${value}`, checked, onchange: choose });
  return element("div", { class: "choice" }, element("label", {}, input, label), beside);
}

function checkbox(id, checked, change, label) {
  const input = element("input", { type: "checkbox", id, checked, onchange: event => change(event.target.checked) });
  return element("div", { class: "choice" }, element("label", {}, input, label));
}

function dropdown(id, label, options, chosen, choose) {
  const made = options.map(([value, text]) => element("option", { value, selected: value === chosen }, text));
  return element("select", { id, "aria-label": label, onchange: event => choose(event.target.value) }, made);
}

// Typing updates the picture alone, since drawing the form again would take the field away.
function textField(id, label, value, change, attributes = {}) {
  const oninput = event => change(event.target.value);
  return element("input", { type: "text", id, "aria-label": label, value: value || "", autocomplete: "off", oninput, ...attributes });
}

const group = (legend, ...choices) => element("fieldset", {}, element("legend", {}, legend), choices);

function draftOf(t, j, concept) {
  const answer = state.answers[`${t}:${j}`];
  if (answer && answer.match === concept) return { ...suggestion(t, j, concept), ...answer };
  const { missing, real, ignore, effect } = answer || {};
  const keepsConversion = answer && answer.how === "given" && answer.match === undefined;
  return { ...suggestion(t, j, concept), missing, real, ignore, effect, ...keepsConversion && { how: "given" } };
}

function record(t, j, draft) {
  content.tables[t].columns.forEach((_, other) => { // a concept is one column of a table
    const answer = state.answers[`${t}:${other}`];
    if (other !== j && answer && draft.match !== null && answer.match === draft.match) unmatch(t, other);
  });
  const isAlone = content.ofSources && draft.match === null && isOwnConcept(t, j);
  // "None" for a source's own column must not undo the links that smaller sources have to it.
  state.answers[`${t}:${j}`] = { ...draft, given: false, moved: false, ...isAlone && { match: undefined } };
  if (isOwnConcept(t, j)) moveMembers(columnOf(t, j).match, draft.match ?? columnOf(t, j).match);
}

// Columns that were matched to a concept follow it into another. Their conversions are asked for again.
function moveMembers(from, to) {
  const told = toldMatches();
  for (const [key, answer] of Object.entries(state.answers)) {
    const [t, j] = key.split(":").map(Number);
    const origin = answer.moved ? answer.movedFrom : answer.match;
    if (origin !== from || answer.match === to || told.has(`${t}:${to}`)) continue;
    state.answers[key] = { ...answer, ...suggestion(t, j, to), moved: true, movedFrom: from };
    delete state.settled[keyOf({ table: t, concept: to })];
  }
}

function unmatch(t, j) {
  state.answers[`${t}:${j}`] = { ...state.answers[`${t}:${j}`], match: null, how: "open" };
}

const isOwnConcept = (t, j) => columnOf(t, j).match !== null && isReference(t, j, columnOf(t, j).match);

function matchChoices(legend, side, items, offered, chosen, choose, noneText) {
  const shown = offered.slice(0, MOST_OFFERED);
  const isOther = chosen !== null && !shown.some(([place]) => place === chosen);
  const choices = shown.map(([place, probability]) => {
    const item = items.get(place);
    const likely = probability === null ? "" : LIKELIHOODS.find(([least]) => probability >= least)[1];
    const about = [likely, valuesInBrief(item), item.note].filter(Boolean).join(" \u00b7 ");
    const text = element("span", { class: "text" }, item.name, element("span", { class: "quiet" }, about));
    return radio("match", place, place === chosen, () => choose(place), [text, smallChart(item, side)]);
  });
  const optionOf = place => {
    const item = items.get(place);
    return [String(place), [item.name, item.description || valuesInBrief(item), item.note].filter(Boolean).join(" \u00b7 ").slice(0, 90)];
  };
  const list = dropdown("other", "Another column", [["", "Choose\u2026"], ...isOther && items.has(chosen) ? [optionOf(chosen)] : []],
    isOther ? String(chosen) : "", value => choose(value === "" ? null : Number(value)));
  const fill = () => {
    const options = [...items.keys()].map(optionOf).sort((a, b) => ALPHABET.compare(a[1], b[1])), value = list.value;
    list.replaceChildren(list.options[0], ...options.map(([place, text]) => new Option(text, place)));
    list.value = value;
  };
  // A long list is made only when it is wanted, so that going from question to question stays quick.
  if (items.size <= LONG_LIST) fill();
  else list.addEventListener("focus", fill, { once: true });
  return group(legend, choices,
    radio("match", "none", chosen === null, () => choose(null), noneText),
    element("div", { class: isOther ? "choice chosen" : "choice" }, element("label", { for: "other" }, shown.length ? "Another column:" : "It is this column:"), list));
}

function conversionChoices(column, theirs, draft, change, type) {
  const how = (value, label, ...beside) => radio("how", value, draft.how === value, () => change(defaults(value)), label, ...beside);
  const defaults = value => ({
    how: value,
    ...value === "unit" && { unit: draft.unit || theirs.units[0][0] },
    ...value === "numbers" && { numbers: draft.numbers || column.words.map(() => "") },
    ...value === "ranges" && { limits: draft.limits || theirs.texts.slice(0, -1).map(text => (text.match(/[\d.]*\d/g) || [""]).at(-1)) },
  });
  const numbers = column.numeric && theirs.numeric, both = column.discrete && theirs.discrete;
  const ordered = column.ordered && theirs.ordered, unit = theirs.unit || theirs.usualUnit;
  const choices = [
    column.given && (column.given.text || column.given.unit) && [column.match, undefined].includes(draft.match)
      && how("given", `As your map says: ${column.given.text || column.given.unit}`),
    numbers && how("value", both ? "The same codes" : unit ? `The same unit (${unit})` : "The same unit"),
    numbers && theirs.units.length && how("unit", "Another unit:", dropdown("unit", "Its unit",
      theirs.units.map(([name]) => [name, name]), draft.unit, value => change({ how: "unit", unit: value }))),
    numbers && (!both || draft.how === "factor") && how("factor", "Multiply by:", textField("factor", "Factor", draft.factor,
      value => type({ how: "factor", factor: value, shift: 0 }), { class: "number", inputmode: "decimal" })),
    ordered && how("ranks", both || !numbers ? "Other codes, in the same direction" : "Another unit or scale, in the same direction"),
    ordered && how("reversed", "The opposite direction: more here is less there"),
    both && how("pairs", "Pair the codes"),
    both && draft.how === "pairs" && pairChoices(column, theirs, draft, change),
    column.numeric && !column.discrete && theirs.discrete && theirs.ordered && theirs.words.length > 1 && how("ranges", "Cut it into their categories"),
    draft.how === "ranges" && element("div", { class: "pairs" }, theirs.words.slice(0, -1).map((_, k) => [
      element("label", { for: `limit-${k}` }, `${categoryText(theirs, k)}: up to and including`),
      textField(`limit-${k}`, undefined, draft.limits[k], value => type({ limits: draft.limits.with(k, value) }), { class: "number", inputmode: "decimal" }),
    ])),
    !column.numeric && theirs.numeric && !theirs.discrete && how("numbers", "Give each category a number on their scale"),
    draft.how === "numbers" && element("div", { class: "pairs" }, column.words.map((_, k) => [
      element("label", { for: `number-${k}` }, categoryText(column, k)),
      textField(`number-${k}`, undefined, draft.numbers[k], value => type({ numbers: draft.numbers.with(k, value) }), { class: "number", inputmode: "decimal" }),
    ])),
    how("open", "I don\u2019t know"),
  ];
  return group(`How do the values of ${quoted(column.name)} compare?`, choices);
}

function pairChoices(column, theirs, draft, change) {
  const options = [[String(NO_PARTNER), "(no partner)"], [String(MISSING), "(missing)"],
    ...theirs.words.map((_, k) => [String(k), categoryText(theirs, k)])];
  return element("div", { class: "pairs" }, column.words.map((word, k) => [
    element("label", { for: `pair-${k}` }, categoryText(column, k), " ",
      (draft.guessed || []).includes(word) && element("span", { class: "tag" }, "guess")),
    dropdown(`pair-${k}`, undefined, options, String(draft.pairs[k]), value =>
      change({ pairs: draft.pairs.with(k, Number(value)), guessed: (draft.guessed || []).filter(own => own !== word) })),
  ]));
}

function oddChoices(column, draft, change) {
  const others = (codes, code) => (codes || []).filter(own => own !== code);
  return (column.odd || []).map(([code, rows], k) => group(`${code} is in ${plural(rows, "row")}. What is it?`,
    radio(`odd${k}`, "missing", (draft.missing || []).includes(code),
      () => change({ missing: [...others(draft.missing, code), code], real: others(draft.real, code) }), `${code} means missing`),
    radio(`odd${k}`, "real", (draft.real || []).includes(code),
      () => change({ missing: others(draft.missing, code), real: [...others(draft.real, code), code] }), `${code} is a real value`)));
}

function ownChoices(column, draft, change, type, opened) {
  const missing = draft.missing || [], odd = (column.odd || []).map(([code]) => code);
  const typed = textField("missing", undefined, missing.filter(code => !odd.includes(code)).join("; "), value => type({
    missing: [...(draft.missing || []).filter(code => odd.includes(code)), ...value.split(/;|,\s|,(?=-)/).map(code => code.trim()).filter(Boolean)],
  }), { placeholder: "0; -9..-1" });
  const effect = (value, label) => radio("effect", value || "unknown", (draft.effect || "") === value, () => change({ effect: value }), label);
  const asksEffect = !content.ofSources && content.outcome && column.ordered;
  const larger = column.numeric ? "a larger value" : column.words && `${quoted(column.words.at(-1))} rather than ${quoted(column.words[0])}`;
  const isUsed = draft.ignore || draft.effect || missing.some(code => !odd.includes(code));
  return [
    element("details", { id: "more", open: opened || Boolean(isUsed) },
      element("summary", {}, asksEffect ? "Missing codes, expected effect, or ignore it" : "Missing codes, or ignore it"),
      element("div", { class: "choice" }, element("label", { for: "missing" }, "Codes that mean missing:"), typed),
      checkbox("ignore", Boolean(draft.ignore), ignore => change({ ignore }), "Ignore this column: keep it out of the model"),
      asksEffect && group(`What do you expect of ${larger}?`,
        effect("raises", `It raises ${content.outcome}`), effect("lowers", `It lowers ${content.outcome}`), effect("", "I don\u2019t know"))),
  ];
}

// Gives the question's title and form, and `confirm`, which records the draft or says why it cannot.
function columnQuestion(question, redraw, opened) {
  const t = question.table, table = content.tables[t], matches = matchesOf(t), isAboutColumn = "column" in question;
  const found = isAboutColumn ? question.column : matches.indexOf(question.concept), j = found < 0 ? null : found;
  const column = j === null ? null : columnOf(t, j);
  const k = !isAboutColumn ? question.concept : matches[j] !== null && isReference(t, j, matches[j]) ? null : matches[j];
  const concept = k === null ? null : content.concepts[k];
  let draft = column ? draftOf(t, j, k) : {};
  const picture = element("div", { class: "shown" }), fault = element("p", { class: "doubt", role: "alert", hidden: true });
  const paint = () => picture.replaceChildren(...bothSides(table.name, column, concept, draft).filter(Boolean));
  const confirm = () => {
    if (column) record(t, j, draft);
    else if (!state.lacks[t].includes(k)) state.lacks[t].push(k);
    settle(question);
    return !faultOf(draft);
  };
  const type = fields => {
    Object.assign(draft, fields);
    if (fields.how) document.getElementById(`how-${fields.how}`).checked = true;
    fault.hidden = confirm() || fault.hidden;
    paint();
  };
  const change = fields => { Object.assign(draft, fields); confirm(); redraw(); };

  let matchForm, title;
  if (isAboutColumn) {
    const items = new Map(content.concepts.map((own, place) => [place, own])
      .filter(([place, own]) => !content.ofSources || (own.members[0][0] !== table.name && mergedInto(place) === place)));
    const offered = column.candidates.filter(own => items.has(own.concept)).map(own => [own.concept, column.given ? null : own.probability]);
    const choose = place => { draft = draftOf(t, j, place); change({}); };
    title = `What is ${quoted(column.name)} at ${table.name}?`;
    matchForm = matchChoices(`Which column of the ${content.ofSources ? "other " : ""}sources holds the same thing?`, "theirs", items, offered, k, choose, "None of them");
  } else {
    const items = new Map(table.columns.map((own, place) => {
      const isTaken = matches[place] !== null && matches[place] !== k && !isReference(t, place, matches[place]);
      return [place, { ...own, note: isTaken ? `now ${content.concepts[matches[place]].name}` : "" }];
    }).filter(([, own]) => own.shares));
    const offered = [...items].flatMap(([place, own]) => own.candidates.filter(other => other.concept === k).map(other => [place, other.probability]));
    const choose = place => {
      if (j !== null && j !== place) columnOf(t, j).match === k ? unmatch(t, j) : withdraw(t, j);
      if (place !== null) record(t, place, { ...draftOf(t, place, k), ignore: false });
      state.lacks[t] = [...state.lacks[t].filter(own => own !== k), ...place === null ? [k] : []];
      settle(question);
      redraw();
    };
    title = `Does ${table.name} have ${quoted(concept.name)}?`;
    matchForm = matchChoices(`Which column of ${table.name} holds the same thing?`, "ours", items, offered.sort((a, b) => b[1] - a[1]), j, choose, `${table.name} has no such column`);
  }
  paint();
  const doubts = column && column.match === matches[j] && !isAnswered(question) ? column.doubts : [];
  const converts = column && column.shares && concept && !draft.ignore && !isReference(t, j, k);
  const form = element("div", { class: "question" },
    element("div", {}, doubts.map(doubt => element("p", { class: "doubt" }, `In doubt: ${doubt}.`)),
      column && isAboutColumn && oddChoices(column, draft, change), matchForm, column && !isAboutColumn && oddChoices(column, draft, change)),
    picture,
    element("div", {}, converts && conversionChoices(column, concept, draft, change, type), fault, column && ownChoices(column, draft, change, type, opened)));
  const clear = () => {
    if (j !== null) withdraw(t, j);
    state.lacks[t] = state.lacks[t].filter(own => own !== k);
  };
  const submit = () => {
    fault.hidden = !(fault.textContent = faultOf(draft));
    if (!fault.hidden) fault.scrollIntoView({ block: "center" });
    return confirm();
  };
  return { title, form, confirm: submit, clear };
}

// Back to what the map that came with the page says of this column, if anything.
function withdraw(t, j) {
  const given = freshState().answers[`${t}:${j}`];
  if (given) state.answers[`${t}:${j}`] = given;
  else delete state.answers[`${t}:${j}`];
}

function labelQuestion(question, redraw) {
  const t = question.table, table = content.tables[t];
  let draft = state.labels[t] || table.labels.map(label => label.class);
  const confirm = () => { state.labels[t] = draft; settle(question); return true; };
  const choose = (c, place) => { // the label that had this class takes the one that is set free
    draft = draft.map((own, other) => other === c ? place : own === place && place !== null ? draft[c] : own);
    confirm();
    redraw();
  };
  const options = content.classes.map((own, place) => [String(place), own.text]);
  const rows = table.labels.map((label, c) => [
    element("label", { for: `label-${c}` }, `${quoted(label.text)} at ${table.name} means`),
    dropdown(`label-${c}`, undefined, [...draft[c] === null ? [["", "(none of them)"]] : [], ...options],
      String(draft[c] ?? ""), value => choose(c, value === "" ? null : Number(value))),
  ]);
  const form = element("div", { class: "labels" },
    table.labelDoubt && !isAnswered(question) && element("p", { class: "doubt" }, `${table.labelDoubt}.`),
    element("p", {}, `Pair each label with the class that means the same at ${content.classesOf}. If they are the wrong way round, so is all that the sources teach.`),
    element("div", { class: "pairs" }, rows));
  return { title: `What do the labels of ${table.name} mean?`, form, confirm, clear: () => delete state.labels[t] };
}

const keyOf = question => JSON.stringify([question.table, question.column, question.concept, question.labels]);

function settle(question) {
  state.settled[keyOf(question)] = true;
  keep();
  showProgress();
}

// A question is also answered by another one that was about the same column or concept.
function isAnswered(question, told = toldMatches()) {
  if (state.settled[keyOf(question)]) return true;
  if ("concept" in question) return told.has(`${question.table}:${question.concept}`) || mergedInto(question.concept) !== question.concept;
  const answer = state.answers[`${question.table}:${question.column}`];
  // Odd values are still to be asked about, unless the other question has settled them too.
  const odd = "column" in question && answer ? columnOf(question.table, question.column).odd || [] : [];
  if (odd.some(([code]) => ![...answer.missing || [], ...answer.real || []].includes(code))) return false;
  return Boolean(answer && !answer.given && !answer.moved && answer.match !== null && answer.match !== undefined);
}

function toldMatches() {
  return new Set(Object.entries(state.answers).flatMap(([key, answer]) => answer.moved ? [] : [`${key.split(":")[0]}:${answer.match}`]));
}
