// Reads `backup_crons` as src/schedule/lines.rs and cron.rs do, for when the binary cannot start.
// tests/job/unstarted.rs holds the two together.

const UNITS = [
  { first: 0, last: 59, names: [] },
  { first: 0, last: 23, names: [] },
  { first: 1, last: 31, names: [] },
  { first: 1, last: 12, names: "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split(" ") },
  { first: 0, last: 6, names: "SUN MON TUE WED THU FRI SAT".split(" ") },
];

export function isBackup(lines, cron) {
  const wanted = meaning(wordsOf(cron));
  return wanted !== null && crons(lines).some((fields) => meaning(fields) === wanted);
}

function wordsOf(text) {
  return text.match(/\S+/g) ?? [];
}

// Each as its fields. A comma belongs to a cron, so only one that follows a fifth field separates two.
function crons(text) {
  const found = [];
  for (const item of text.replace(/#[^\n]*/g, "").replaceAll("cron:", " ").split(/[\n\r;|"'[\]{}\ufeff]/)) {
    const words = wordsOf(item).filter((word) => word !== "-" && word !== ",");
    while (words.length > 5) {
      // Each comma that joins two crons saves a word.
      const [, last, next] = words[4].match(words.length % 5 ? /^(.*),(.*)$/ : /^(.*?),*$/) ?? [];
      if (last === undefined) break;
      found.push([...words.slice(0, 4), last]);
      words.splice(0, 5, ...(next ? [next] : []));
    }
    found.push(wordsOf(words.join(" ").replace(/^,+|,+$/g, "")));
  }
  return found;
}

// The same for two crons that fire alike, and null for what is no cron.
function meaning(fields) {
  if (fields.length !== UNITS.length) return null;
  const items = fields.map((field, at) => field.split(",").map((item) => values(item, UNITS[at])));
  if (items.flat().includes(null)) return null;
  const takesEitherDay = [fields[2], fields[4]].every((field) => field !== "*" && field !== "*/1");
  return JSON.stringify([items.map((lists) => [...new Set(lists.flat())].sort()), takesEitherDay]);
}

// One item of a list: `*`, `5` or `1-5`, each with an optional `/step`.
function values(item, { first, last, names }) {
  const [isItem, from, to, step] = item.toUpperCase().match(/^(?:\*|(\w+)(?:-(\w+))?)(?:\/(0*[1-9]\d*))?$/) ?? [];
  const value = (word) => (names.includes(word) ? first + names.indexOf(word) : Number(word.match(/^\d+$/)?.[0]));
  const start = from ? value(from) : first;
  const end = to ? value(to) : from && !step ? start : last;
  if (!(isItem && first <= start && start <= end && end <= last)) return null;
  const all = Array.from({ length: end - start + 1 }, (_, offset) => start + offset);
  return all.filter((each) => (each - start) % Number(step ?? 1) === 0);
}
