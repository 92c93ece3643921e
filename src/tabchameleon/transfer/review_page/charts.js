// Drawing a column's values, and saying what an answer does to them. Text is never parsed as HTML.

const BARS = 20, MOST_CATEGORIES = 10, LEAST_EFFECT = 0.08;

function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (value === true) made.setAttribute(name, "");
    else if (value !== false && value !== undefined) made.setAttribute(name, value);
  }
  made.append(...children.flat(Infinity).filter(Boolean));
  return made;
}

const quoted = text => `\u201c${text}\u201d`;
const percent = share => share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;
const sum = numbers => numbers.reduce((total, number) => total + number, 0);
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const shortNumber = number => Math.abs(number) >= 1000 && Math.abs(number) < 10000
  ? String(Math.round(number)) : Number(number.toPrecision(3)).toLocaleString("en", { maximumFractionDigits: 12 });
const categoryText = (column, k) => column.texts[k] === column.words[k] || column.texts[k].startsWith("about ") ? column.texts[k] : `${column.words[k]} = ${column.texts[k]}`;

// The share of the rows below the middle of each bin.
function middleRanks(shares) {
  const total = sum(shares) || 1;
  let below = 0;
  return shares.map(share => ((below += share) - share / 2) / total);
}

function interpolate(x, xs, ys) {
  const k = xs.findIndex(own => own >= x);
  if (k <= 0) return ys[k === 0 ? 0 : ys.length - 1];
  return ys[k - 1] + (ys[k] - ys[k - 1]) * (x - xs[k - 1]) / (xs[k] - xs[k - 1]);
}

// A column without the codes that mean missing. Of a column in bins, those that an odd value has drawn away go too.
function without(column, missing) {
  const codes = missing.map(Number).filter(Number.isFinite), ranks = middleRanks(column.shares);
  const [low, middle, high] = [0.25, 0.5, 0.75].map(rank => interpolate(rank, ranks, column.values));
  const isOdd = value => codes.some(code => value === code || (Math.abs(code - middle) > 3 * (high - low)
    && (value - middle) / (code - middle) > 0 && Math.abs(value - middle) > Math.min(30 * (high - low), Math.abs(code - middle) / 1.1)));
  const kept = column.shares.map((_, k) => column.discrete ? !missing.includes(column.codes[k]) : !isOdd(column.values[k]));
  const picked = Object.entries(column).map(([name, own]) =>
    [name, ["shares", "values", "words", "codes", "texts", "effects"].includes(name) ? own.filter((_, k) => kept[k]) : own]);
  return { ...Object.fromEntries(picked), places: kept.flatMap((isKept, k) => isKept ? [k] : []) };
}

const withoutOdd = column => column.discrete ? column : without(column, column.odd.map(([code]) => code));

function spanOf(column) {
  const ranks = middleRanks(column.shares);
  return [0.02, 0.97].map(rank => interpolate(rank, ranks, column.values));
}

function histogram(column, [low, high], classes = "") {
  const ranks = middleRanks(column.shares), width = (high - low) / BARS || 1, total = sum(column.shares);
  const below = edge => column.discrete ? sum(column.shares.filter((_, k) => column.values[k] < edge)) / total
    : edge <= column.values[0] ? 0 : edge > column.values.at(-1) ? 1 : interpolate(edge, column.values, ranks);
  const edges = Array.from({ length: BARS - 1 }, (_, k) => below(low + width * (k + 1)));
  const heights = [...edges, 1].map((edge, k) => edge - (k ? edges[k - 1] : 0));
  return bars(heights, classes, `Histogram from ${shortNumber(low)} to ${shortNumber(high)}`);
}

function bars(heights, classes, label) {
  const most = Math.max(...heights) || 1;
  const made = heights.map(height => element("i", { style: `height: ${Math.round(100 * height / most)}%` }));
  return element("span", { class: `histogram ${classes}`, role: "img", "aria-label": label }, made);
}

function smallChart(column, side) {
  if (!column.shares || !column.shares.length) return null;
  const shown = withoutOdd(column), classes = `small ${side}`;
  return column.discrete ? bars(shown.shares.slice(0, BARS), classes, "Shares of the categories") : histogram(shown, spanOf(shown), classes);
}

function valuesInBrief(column) {
  if (!column.shares || !column.shares.length) return "";
  if (!column.discrete) {
    const ends = spanOf(withoutOdd(column)), rounded = ends[1] - ends[0] > 12 ? ends.map(Math.round) : ends;
    return `mostly ${rounded.map(shortNumber).join(" to ")} ${column.unit}`.trim();
  }
  const texts = column.texts.slice(0, 5).map(text => text.length > 20 ? `${text.slice(0, 19)}\u2026` : text);
  return texts.join(", ") + (column.texts.length > 5 ? ", \u2026" : "");
}

function chart(column, span) {
  if (!column.shares || !column.shares.length) return element("p", { class: "quiet" }, "It has no values that can be shown.");
  if (!column.discrete) {
    const ends = span || spanOf(column);
    const ticks = [ends[0], (ends[0] + ends[1]) / 2, ends[1]].map(tick => element("span", {}, shortNumber(tick)));
    return [histogram(column, ends), element("div", { class: "axis" }, ticks)];
  }
  const limit = column.shares.length <= MOST_CATEGORIES + 2 ? Infinity : MOST_CATEGORIES;
  const rows = column.shares.slice(0, limit).map((share, k) => [categoryText(column, k), share]);
  if (column.shares.length > limit) rows.push([`(${column.shares.length - limit} more)`, sum(column.shares.slice(limit))]);
  return element("div", { class: "bars" }, rows.map(([text, share]) => [
    element("span", {}, text),
    element("span", {}, element("i", { style: `width: ${100 * share}%` })),
    element("span", {}, percent(share)),
  ]));
}

function figure(side, title, column, span, remark) {
  const facts = column.shares ? [column.unit, plural(column.rows, "value"), column.empty >= 0.005 && `${percent(column.empty)} empty`] : [];
  const odd = (column.odd || []).map(([code, rows]) => `${code} (${plural(rows, "row")})`);
  return element("figure", { class: side },
    element("h3", {}, title),
    column.description && element("p", {}, column.description),
    chart(column, span),
    element("figcaption", {}, [remark, ...facts, odd.length && `odd values: ${odd.join(", ")}`].filter(Boolean).join(" \u00b7 ")));
}

// For each of our bins, the place of its counterpart among theirs, or -1.
function counterparts(ours, theirs, answer) {
  if (answer.how === "pairs") return ours.places.map(k => answer.pairs[k]);
  const limits = answer.how === "ranges" && limitsOf(answer);
  if (limits) return ours.values.map(value => limits.filter(limit => value > limit).length);
  if (answer.how === "numbers") {
    const numbers = numbersOf(answer);
    return ours.places.map(k => Number.isFinite(numbers[k]) ? theirs.values.slice(0, -1).filter(value => value < numbers[k]).length : -1);
  }
  if (answer.how === "value" && ours.discrete && theirs.discrete) return ours.words.map(word => theirs.words.indexOf(word));
  if (!ours.ordered || !theirs.ordered || !["value", "unit", "factor", "ranks", "reversed"].includes(answer.how)) return null;
  const isTurned = answer.how === "reversed" || (linear(answer) || [1])[0] < 0, total = sum(theirs.shares);
  const tops = middleRanks(theirs.shares).map((rank, k) => rank + theirs.shares[k] / total / 2);
  return middleRanks(ours.shares).map(rank => tops.filter(top => top < (isTurned ? 1 - rank : rank)).length);
}

// In a sentence: how the sources' experience bears on our column, under this answer.
function effectOf(ours, theirs, answer, opening = "With this answer") {
  const places = theirs.effects && content.outcome && counterparts(ours, theirs, answer);
  if (!places) return "";
  const paired = places.flatMap((place, k) => theirs.effects[place] === undefined ? [] : [{ k, effect: theirs.effects[place] }]);
  if (!paired.length) return `No value has a partner, so the sources say nothing about ${quoted(ours.name)}.`;
  if (ours.discrete && (answer.how === "pairs" || !ours.numeric || ours.words.length === 2)) {
    paired.sort((a, b) => a.effect - b.effect);
    const [least, most] = [paired[0], paired.at(-1)].map(({ k }) => quoted(categoryText(ours, k)));
    if (paired.at(-1).effect - paired[0].effect > LEAST_EFFECT) return `${opening}, ${content.outcome} is highest where ${ours.name} is ${most}, and lowest where it is ${least}.`;
  } else {
    const ranks = middleRanks(ours.shares);
    const slope = sum(paired.map(({ k, effect }) => 4 * ours.shares[k] * (ranks[k] - 0.5) * effect));
    if (Math.abs(slope) > LEAST_EFFECT / 2) return `${opening}, a larger ${quoted(ours.name)} ${slope > 0 ? "raises" : "lowers"} ${content.outcome}.`;
  }
  return `${opening}, ${quoted(ours.name)} has no clear direction of effect on ${content.outcome}.`;
}

// Both sides as the answer makes them, on one axis where it gives them one unit.
function bothSides(tableName, column, concept, answer) {
  const ours = column && column.shares ? without(column, answer.missing || []) : column;
  const theirs = concept && (concept.discrete ? concept : withoutOdd(concept));
  const factor = ours && ours.shares && theirs && ours.numeric && theirs.numeric && !ours.discrete && !theirs.discrete && linear(answer);
  let shown = ours, span, remark = "";
  if (factor && factor[0] > 0 && ours.shares.length && theirs.shares.length) {
    shown = { ...ours, unit: theirs.unit || theirs.usualUnit, values: ours.values.map(value => factor[0] * value + factor[1]) };
    const ends = [...spanOf(shown), ...spanOf(theirs)];
    span = [Math.min(...ends), Math.max(...ends)];
    remark = answer.how === "value" ? "" : "converted";
  }
  // Until an answer gives our column an effect, the source's own tells what kind of column is wanted.
  const effect = concept && !answer.ignore && ((ours && ours.shares && effectOf(ours, concept, answer))
    || effectOf(without(concept, []), concept, { how: "value" }, `At ${concept.members[0][0]}`));
  return [
    shown && figure("ours", `${column.name} at ${tableName}`, shown, span, remark),
    theirs && figure("theirs", `${concept.members[0][1]} at ${concept.members[0][0]}`, theirs, span),
    effect && element("p", { class: "effect", role: "status" }, effect),
  ];
}
