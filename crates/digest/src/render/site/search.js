// Searches the stories of every edition, a month at a time and newest first, until it has a page of results.
"use strict";

const { months, words } = JSON.parse(document.currentScript.dataset.settings);
const form = document.querySelector("form");
const statusLine = document.getElementById("status");
const results = document.getElementById("results");
const olderButton = document.getElementById("older");

const RESULTS_AT_A_TIME = 30;
// How many months are downloaded at once.
const MONTHS_AHEAD = 3;
const DOWNLOAD_TIMEOUT_MS = 60_000;
const TYPING_PAUSE_MS = 250;
// The scripts that put spaces between words. A term in any other is found anywhere in a text.
const SPACED = String.raw`[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\d]`;
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/u;
const ALL_HAN = /^\p{sc=Han}+$/u;
const LATIN = /\p{sc=Latin}/u;
// Two words of two characters.
const SHORTEST_COMPOUND = 4;
// Unicode does not take these apart into a letter and an accent.
const PLAIN_LETTERS = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i" };
const PARTICLE = /^[のはがをにでとへも的了]$/u;

// Makes texts equal that differ only in case, accents, width, the kind of apostrophe or hyphen, the dots of "U.S.", or
// hiragana against katakana.
function fold(text) {
  const toHiragana = (katakana) => String.fromCharCode(katakana.charCodeAt(0) - 0x60);
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC")
    .replace(/[ßæœøłđı]/g, (letter) => PLAIN_LETTERS[letter])
    .replace(/[‘’]/g, "'")
    .replace(/[\u2010-\u2015]/g, "-")
    .replace(/\b[a-z](?:\.[a-z]\b)+\.?/g, (initials) => initials.replaceAll(".", ""))
    .replace(/[ァ-ヶ]/g, toHiragana);
}

// Japanese and Chinese are typed without spaces, so the browser's dictionary finds the words. It cuts a name that it
// does not know into single characters, which would match almost anything, so those stay with their neighbour. Han
// characters all stay together, for `hasCompound` to divide.
function splitUnspaced(text) {
  if (!UNSPACED.test(text) || !Intl.Segmenter) return [text];
  const terms = [];
  let current = "";
  for (const { segment, isWordLike } of new Intl.Segmenter("ja", { granularity: "word" }).segment(text)) {
    const isSeparator = !isWordLike || PARTICLE.test(segment);
    const startsWord = segment.length > 1 && current.length > 1 && !ALL_HAN.test(current + segment);
    const changesScript = LATIN.test(current) !== LATIN.test(segment);
    if (isSeparator || startsWord || changesScript) {
      terms.push(current);
      current = "";
    }
    if (!isSeparator) current += segment;
  }
  terms.push(current);
  const found = terms.filter(Boolean);
  return found.length > 0 ? found : [text];
}

// The words and "quoted phrases" of a query. A compound is a run of Han characters that may be several words.
function termsOf(query) {
  const terms = [];
  for (const [, phrase, word] of query.normalize("NFKC").matchAll(/["“]([^"”]+)["”]|([^\s"“”]+)/g)) {
    if (phrase) {
      terms.push({ text: phrase.trim(), isCompound: false });
      continue;
    }
    // Punctuation around a word is no part of it, but the sign in C# is.
    for (const text of splitUnspaced(word.replace(/^\p{P}+|(?:(?!#)\p{P})+$/gu, ""))) {
      terms.push({ text, isCompound: ALL_HAN.test(text) && [...text].length >= SHORTEST_COMPOUND });
    }
  }
  return terms.filter((term) => term.text);
}

// The parts of a compound that could be words, in order of their start. A longer word is a row of these.
function piecesOf(compound) {
  const characters = [...compound];
  const pieces = [];
  for (const start of characters.keys()) {
    for (const end of [start + 3, start + 2]) {
      if (end <= characters.length) pieces.push({ start, end, text: characters.slice(start, end).join("") });
    }
  }
  return pieces;
}

// Whether the compound can be cut into pieces that the text has. The dictionary would not do, since it lacks most names
// and new words, such as both halves of 华为芯片.
function hasCompound(text, pieces) {
  const cuts = new Set([0]);
  for (const piece of pieces) {
    if (cuts.has(piece.start) && text.includes(piece.text)) cuts.add(piece.end);
  }
  return cuts.has(pieces.at(-1).end);
}

// Gives a function that says whether a folded text has the term.
function testFor(term) {
  if (term.isCompound) {
    const pieces = piecesOf(term.text);
    return (text) => hasCompound(text, pieces);
  }
  const pattern = new RegExp(patternOf(fold(term.text)), "u");
  return (text) => pattern.test(text);
}

// The texts that stand out in a result for this term.
function textsToHighlight(term) {
  if (!term.isCompound) return [term.text];
  return [term.text, ...piecesOf(term.text).map((piece) => piece.text)];
}

// A term must start a word, so "art" does not find "start". One of up to two letters must be the whole word, so "AI"
// does not find "air".
function patternOf(term) {
  const literal = term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  if (!new RegExp(`^${SPACED}`, "u").test(term)) return literal;
  const isShortWord = new RegExp(`^${SPACED}{1,2}$`, "u").test(term);
  return `(?<!${SPACED})${literal}` + (isShortWord ? `(?!${SPACED})` : "");
}

// Gives the month's stories, or null if they could not be had. Only a success is kept for the next search.
function storiesOf(month) {
  month.download ??= new Promise((resolve) => {
    const script = document.createElement("script");
    const timer = setTimeout(finish, DOWNLOAD_TIMEOUT_MS);
    function finish() {
      clearTimeout(timer);
      script.remove();
      if (!script.stories) month.download = null;
      resolve(script.stories ?? null);
    }
    script.onload = finish;
    script.onerror = finish;
    script.src = month.address;
    document.head.append(script);
  });
  return month.download;
}

// Yields each story that has all the terms. It stops when another search has begun.
async function* matchingStories(search) {
  const tests = search.terms.map(testFor);
  for (const [position, month] of months.entries()) {
    statusLine.textContent = words.searching.replace("{}", month.name);
    const [download] = months.slice(position, position + MONTHS_AHEAD).map(storiesOf);
    const stories = await download;
    if (search !== currentSearch) return;
    if (!stories) search.unreadMonths.push(month.name);
    for (const story of stories ?? []) {
      story.folded ??= fold(`${story.headline}\n${story.body}\n${story.hidden}`);
      if (tests.every((test) => test(story.folded))) yield story;
    }
  }
}

// An element with this text, in which the terms stand out. The text is from feeds, and is never read as HTML.
function highlighted(tag, text, terms) {
  const element = document.createElement(tag);
  const anyTerm = new RegExp(`(${terms.flatMap(textsToHighlight).map(patternOf).join("|")})`, "iu");
  for (const [position, piece] of text.split(anyTerm).entries()) {
    // `split` puts what the group caught between the other pieces.
    const isTerm = position % 2 === 1;
    if (isTerm) {
      element.appendChild(document.createElement("em")).textContent = piece;
    } else {
      element.append(piece);
    }
  }
  return element;
}

function resultItem(story, terms) {
  const link = highlighted("a", story.headline, terms);
  link.href = story.address;
  const headline = document.createElement("strong");
  headline.append(link);
  const facts = document.createElement("p");
  facts.className = "facts";
  facts.textContent = story.facts;
  const item = document.createElement("li");
  item.dir = "auto";
  item.append(headline, highlighted("p", story.body, terms), facts);
  return item;
}

async function showMore(search) {
  olderButton.hidden = true;
  const wanted = results.childElementCount + RESULTS_AT_A_TIME;
  let isFinished = false;
  while (!isFinished && results.childElementCount < wanted) {
    const next = await search.stories.next();
    if (search !== currentSearch) return;
    isFinished = next.done;
    if (!isFinished) results.append(resultItem(next.value, search.terms));
  }
  olderButton.hidden = isFinished;
  statusLine.textContent = outcome(search, isFinished);
}

function outcome(search, isFinished) {
  const count = results.childElementCount;
  if (search.unreadMonths.length > 0) return words.unread.replace("{}", search.unreadMonths.join(", "));
  if (count === 0) return words.nothing;
  return (isFinished ? words.found : words.found_so_far).replace("{}", count);
}

function startSearch() {
  clearTimeout(typingTimer);
  const query = form.q.value;
  // With the query in the address, Back returns to these results.
  history.replaceState(null, "", `?${new URLSearchParams({ q: query })}`);
  results.replaceChildren();
  statusLine.textContent = "";
  olderButton.hidden = true;
  currentSearch = { terms: termsOf(query), unreadMonths: [] };
  if (currentSearch.terms.length === 0) return;
  currentSearch.stories = matchingStories(currentSearch);
  showMore(currentSearch);
}

function searchAfterPause(event) {
  clearTimeout(typingTimer);
  // While Japanese or Chinese is being composed, the field holds only its reading.
  if (!event.isComposing) typingTimer = setTimeout(startSearch, TYPING_PAUSE_MS);
}

let currentSearch = null;
let typingTimer = null;

form.addEventListener("submit", (event) => {
  event.preventDefault();
  startSearch();
});
form.q.addEventListener("input", searchAfterPause);
form.q.addEventListener("compositionend", searchAfterPause);
olderButton.addEventListener("click", () => showMore(currentSearch));

form.q.value = new URLSearchParams(location.search).get("q") ?? "";
if (form.q.value) {
  startSearch();
} else {
  form.q.focus();
}
