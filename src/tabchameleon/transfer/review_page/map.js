"use strict";
// The answers, and the map that they make.
//
// An answer belongs to a table's column. `match` is a concept's position, null for none, or absent if it is left
// to the matcher. `how` names the conversion, whose details are in `unit`, `factor`, `pairs`, `limits` or `numbers`.

const content = JSON.parse(document.getElementById("content").textContent);
const STORE = `tabchameleon-review-${content.key}`;
const MISSING = -1, NO_PARTNER = -2;

function freshState() {
  const state = { answers: {}, labels: {}, lacks: content.tables.map(table => [...table.lacks]), settled: {}, at: 0, started: false };
  content.tables.forEach((table, t) => table.columns.forEach((column, j) => {
    const given = column.given;
    if (!given) return;
    const answer = { missing: given.missing, ignore: given.ignore, effect: given.effect, real: given.real, given: true };
    if (given.decided) answer.match = column.match;
    answer.how = given.text || given.unit ? "given" : "open";
    state.answers[`${t}:${j}`] = answer;
  }));
  return state;
}

function loadState() {
  try {
    return JSON.parse(localStorage.getItem(STORE)) || freshState();
  } catch {
    return freshState(); // some browsers give a file no storage
  }
}

const state = loadState();
let isKept = true;

function keep() {
  try {
    localStorage.setItem(STORE, JSON.stringify(state));
  } catch {
    isKept = false;
  }
}

const columnOf = (t, j) => content.tables[t].columns[j];

// The concept that a column is now taken for. An answer that gives its concept to another column displaces it.
function matchesOf(t) {
  const answered = content.tables[t].columns.map((_, j) => state.answers[`${t}:${j}`]);
  const taken = new Set(answered.map(answer => answer && !answer.ignore ? answer.match : null));
  return content.tables[t].columns.map((column, j) => {
    if (answered[j] && answered[j].ignore) return null;
    if (answered[j] && answered[j].match !== undefined) return answered[j].match;
    const match = column.match === null ? null : mergedInto(column.match);
    return taken.has(match) ? null : match;
  });
}

// Where each concept's reference column is, as a key of the answers. A stored source's has none.
const REFERENCES = new Map(content.tables.flatMap((table, t) => table.columns.flatMap((column, j) =>
  column.match !== null && isReference(t, j, column.match) ? [[column.match, `${t}:${j}`]] : [])));

// A concept whose reference column was taken for another concept has become part of that one.
function mergedInto(concept) {
  for (const seen = new Set(); !seen.has(concept);) {
    seen.add(concept);
    concept = (state.answers[REFERENCES.get(concept)] || {}).match ?? concept;
  }
  return concept;
}

// Whether the concept has its name, units and codes from this very column.
function isReference(t, j, concept) {
  const [source, name] = content.concepts[concept].members[0];
  return content.ofSources && source === content.tables[t].name && name === columnOf(t, j).name;
}

// What the matcher suggests for this column and concept, in the form of an answer.
function suggestion(t, j, concept) {
  const column = columnOf(t, j), answer = { match: concept, how: "open" };
  if (concept === null || !column.shares || isReference(t, j, concept)) return answer;
  const theirs = content.concepts[concept];
  const found = column.candidates.find(candidate => candidate.concept === concept);
  const conversion = found ? found.conversion : { kind: "unknown", pairs: [], guessed: [] };
  if (column.discrete && theirs.discrete) {
    const partners = new Map(conversion.pairs), spelled = theirs.words.map(word => word.toLowerCase());
    answer.pairs = column.words.map(word => {
      const partner = partners.size ? partners.get(word) : word;
      const place = partner === undefined ? -1 : spelled.indexOf(partner.toLowerCase());
      return place < 0 ? NO_PARTNER : place;
    });
    answer.guessed = conversion.guessed;
    const isWorded = !column.numeric || !theirs.numeric;
    if (conversion.kind === "recoded" || (isWorded && conversion.kind !== "ranks")) answer.how = "pairs";
    if (answer.how === "pairs") return answer;
  }
  if (conversion.kind === "rescaled") {
    const unit = theirs.units.find(([, scale, shift]) => scale === conversion.scale && shift === conversion.shift);
    if (unit) return { ...answer, how: "unit", unit: unit[0] };
    return { ...answer, how: "factor", factor: String(conversion.scale), shift: conversion.shift };
  }
  const how = { as_is: "value", ranks: "ranks", reversed: "reversed" }[conversion.kind];
  return { ...answer, how: how || "open" };
}

const typedNumber = text => /\d/.test(text || "") ? Number(text.replace(",", ".")) : NaN;

// The scale and shift of an answer that converts numbers, or null.
function linear(answer) {
  if (answer.how === "value") return [1, 0];
  if (answer.how === "factor") {
    const factor = typedNumber(answer.factor);
    return Number.isFinite(factor) && factor !== 0 ? [factor, answer.shift || 0] : null;
  }
  const unit = answer.how === "unit" && content.concepts[answer.match].units.find(own => own[0] === answer.unit);
  return unit ? unit.slice(1) : null;
}

// The upper limits of all ranges but the last, if they are numbers that grow.
function limitsOf(answer) {
  const limits = (answer.limits || []).map(typedNumber);
  const grow = limits.every((limit, k) => Number.isFinite(limit) && (k === 0 || limit > limits[k - 1]));
  return grow && limits.length ? limits : null;
}

// Why an answer cannot be saved as it stands, or nothing.
function faultOf(answer) {
  if (answer.how === "factor" && !linear(answer)) return "Type the factor as a number, such as 0.001.";
  if (answer.how === "ranges" && !limitsOf(answer)) return "Type each limit as a number, larger than the last.";
  if (answer.how === "numbers" && new Set(numbersOf(answer).filter(Number.isFinite)).size < 2) return "Give at least two categories different numbers.";
  return "";
}

const numbersOf = answer => answer.numbers.map(typedNumber);

function fieldsOf(t, j, answer) {
  const column = columnOf(t, j), theirs = content.concepts[answer.match], factor = linear(answer);
  const fields = { conversion: "", unit: "", missing: [...answer.missing || []] };
  if (answer.how === "given") return { ...fields, conversion: column.given.text, unit: column.given.unit };
  if (!theirs || answer.ignore || faultOf(answer)) return fields;
  if (answer.how === "unit" && theirs.unit) {
    fields.unit = answer.unit;
  } else if (answer.how === "unit" || answer.how === "factor") {
    const [scale, shift] = factor;
    fields.conversion = `value * ${scale}` + (shift ? ` ${shift < 0 ? "-" : "+"} ${Math.abs(shift)}` : "");
  } else if (answer.how === "pairs") {
    const kept = k => !fields.missing.includes(column.codes[k]);
    // A code without a partner must not pass for one of theirs that is spelled alike.
    const isLost = (place, k) => place === MISSING || theirs.numeric || theirs.words.includes(column.words[k]);
    const partner = (place, k) => place >= 0 ? theirs.codes[place] : isLost(place, k) ? "" : column.codes[k];
    const pairs = answer.pairs.flatMap((place, k) => kept(k) ? [`${column.codes[k]} -> ${partner(place, k)}`.trim()] : []);
    const pairsAny = answer.pairs.some((place, k) => place >= 0 && kept(k));
    fields.conversion = pairsAny ? pairs.join(", ") : content.ofSources ? "" : "unknown";
  } else if (answer.how === "numbers") {
    const pairs = numbersOf(answer).map((number, k) => `${column.codes[k]} -> ${Number.isFinite(number) ? number : ""}`.trim());
    fields.conversion = pairs.join(", ");
  } else if (answer.how === "ranges") {
    const limits = limitsOf(answer);
    fields.conversion = theirs.codes.map((code, k) => `${limits[k - 1] ?? ""}..${limits[k] ?? ""} -> ${code}`).join(", ");
  } else if (answer.how !== "open") {
    fields.conversion = answer.how;
  }
  return fields;
}

// As tables/spreadsheet.py does: an apostrophe keeps a spreadsheet from running a cell.
function csvCell(text) {
  const isFormula = /^'*\s*[=+\-@][^]/.test(text) && !/^[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$/.test(text);
  const guarded = isFormula ? `'${text}` : text;
  return /[",;\t\r\n]/.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
}

function mapLines() {
  const lines = new Map(), named = new Set();
  for (const [key, answer] of Object.entries(state.answers)) {
    const [t, j] = key.split(":").map(Number), fields = fieldsOf(t, j, answer);
    const isOpen = answer.match === undefined, theirs = answer.ignore ? null : content.concepts[answer.match];
    if (theirs) named.add(theirs);
    const hasSeenOdd = (answer.real || []).length > 0;
    lines.set(key, [
      content.tables[t].cell, columnOf(t, j).cell, theirs ? theirs.cell : isOpen && !answer.ignore ? "?" : "",
      fields.conversion, fields.missing.join("; "), answer.ignore ? "yes" : "", fields.unit,
      answer.ignore ? "" : answer.effect || "", hasSeenOdd ? "yes" : "",
    ]);
  }
  // Sources are linked by a name that both are given, so the column that has the name gets a line too.
  for (const concept of content.ofSources ? named : []) {
    const t = content.tables.findIndex(table => table.name === concept.members[0][0]);
    const j = t < 0 ? -1 : content.tables[t].columns.findIndex(column => column.name === concept.members[0][1]);
    if (j < 0 || content.concepts[matchesOf(t)[j]] !== concept) continue;
    const line = lines.get(`${t}:${j}`) || [content.tables[t].cell, columnOf(t, j).cell, "", "", "", "", "", "", ""];
    lines.set(`${t}:${j}`, line.with(2, concept.cell));
  }
  content.tables.forEach((table, t) => {
    const matches = new Set(state.lacks[t].length ? matchesOf(t) : []);
    for (const k of state.lacks[t].filter(own => !matches.has(own) && mergedInto(own) === own)) {
      lines.set(`${t}:lacks:${k}`, [table.cell, "(none)", content.concepts[k].cell, "", "", "", "", "", ""]);
    }
    const pairs = (state.labels[t] || []).flatMap((place, c) =>
      place === null ? [] : [`${table.labels[c].code} -> ${content.classes[place].code}`]);
    const text = state.labels[t] ? pairs.join(", ") : table.givenLabels;
    if (text) lines.set(`${t}:labels`, [table.cell, "(labels)", "", text, "", "", "", "", ""]);
  });
  return [...lines.values()];
}

function mapText() {
  const header = ["source", "column", "match", "conversion", "missing", "ignore", "unit", "effect", "confirmed"];
  const lines = mapLines(), isUsed = k => k === 0 ? content.ofSources : k < 3 || lines.some(line => line[k]);
  const text = [header, ...lines].map(line => line.filter((_, k) => isUsed(k)).map(csvCell).join(","));
  return `${text.join("\n")}\n`;
}
