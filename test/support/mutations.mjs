import * as fc from 'fast-check';

/* Edits that know nothing of Kubernetes: each takes any place in any object. */

const isTree = (value) => typeof value === 'object' && value !== null;

/** Every place in a tree, as its holder and its key there. */
const placesIn = (tree, path = []) =>
  Object.entries(tree).flatMap(([key, value]) => [
    { holder: tree, key, path: [...path, key] },
    ...(isTree(value) ? placesIn(value, [...path, key]) : []),
  ]);

const respellings = [
  () => '',
  (text) => text.toUpperCase(),
  (text) => text.toLowerCase(),
  (text) => text.slice(0, -1),
  (text) => text.slice(1),
  (text) => `${text}s`,
  (text) => `${text} *`,
  (text) => `${text}-`,
  (text) => `-${text}`,
  (text) => `/${text}`,
  (text) => `../${text}`,
  (text) => `my_${text}`,
  (text) => `${text}.v2`,
  (text) => `${text}+build`,
  (text) => `${text}-with-a-suffix`,
  (text) => text + 'x'.repeat(64),
  (text) => text.replace(/\d+/, (digits) => `${digits}00`),
];
const renumberings = [() => 0, () => -1, (n) => n + 1, (n) => n * 100, () => 70_000, String, (n) => `${n}%`];

/** A list's items share a place, whatever their position. */
const siteOf = (path) => path.map((step) => (/^\d+$/.test(step) ? '*' : step)).join('.');

const edits = {
  remove({ holder, key }) {
    if (Array.isArray(holder)) holder.splice(key, 1);
    else delete holder[key];
  },
  alter({ holder, key }, pick) {
    const value = holder[key];
    if (typeof value === 'string') holder[key] = pick(respellings)(value);
    else if (typeof value === 'number') holder[key] = pick(renumberings)(value);
    else if (typeof value === 'boolean') holder[key] = !value;
    else if (Array.isArray(value)) value.push(structuredClone(pick(value)));
    else holder[key] = {};
  },
  rename({ holder, key }, pick) {
    if (Array.isArray(holder)) return;
    const value = holder[key];
    delete holder[key];
    holder[pick(respellings)(key)] = value;
  },
  /** Takes the value that a field of this name has somewhere else. */
  borrow({ holder, key }, pick, donors) {
    const donor = pick(donors.filter((place) => place.key === key));
    holder[key] = structuredClone(donor.holder[key]);
  },
  /** Adds a field that another object, or another item of the list, has in this place. */
  graft({ holder, path }, pick, donors) {
    const site = siteOf(path.slice(0, -1));
    const donor = pick(donors.filter((place) => siteOf(place.path.slice(0, -1)) === site && !(place.key in holder)));
    if (donor && !Array.isArray(holder)) holder[donor.key] = structuredClone(donor.holder[donor.key]);
  },
};

/** `count` objects that each differ from one of the `variants` by one edit. */
export async function mutationsOf(variants, count, seed) {
  const numbers = (await fc.sample(fc.noBias(fc.nat()), { seed, numRuns: count * 6 })).values();
  const pick = (list) => list[numbers.next().value % list.length];
  const donors = variants.flatMap((variant) => placesIn(variant));
  return Array.from({ length: count }, () => {
    const object = JSON.parse(JSON.stringify(pick(variants)));
    const place = pick(placesIn(object));
    const edit = pick(['remove', 'alter', 'alter', 'alter', 'rename', 'borrow', 'graft']);
    edits[edit](place, pick, donors);
    return { object, what: `${edit} ${place.path.join('.')}` };
  });
}
