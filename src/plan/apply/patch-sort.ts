/*
 * Helm pairs the items of two lists after sorting them by merge key. Items with one key, such as a TCP and a UDP port,
 * end up in whatever order Go's pattern-defeating quicksort leaves them in when "less" is also true for equal keys.
 * That order decides which item an edit lands on, so this sort makes the same moves.
 */

const SHORT = 12;
const LONG = 50;

interface Range {
  from: number;
  to: number;
}

class Sorter<T> {
  readonly #items: T[];
  readonly #keyOf: (item: T) => string;

  constructor(items: T[], keyOf: (item: T) => string) {
    this.#items = items;
    this.#keyOf = keyOf;
  }

  #precedes(i: number, j: number): boolean {
    return this.#keyOf(this.#items[i] as T) <= this.#keyOf(this.#items[j] as T);
  }

  #swap(i: number, j: number): void {
    const item = this.#items[i] as T;
    this.#items[i] = this.#items[j] as T;
    this.#items[j] = item;
  }

  #sink(index: number, floor: number): void {
    for (let i = index; i > floor && this.#precedes(i, i - 1); i--) this.#swap(i, i - 1);
  }

  #heapSort({ from, to }: Range): void {
    const sift = (start: number, size: number) => {
      for (let node = start, child = 2 * node + 1; child < size; node = child, child = 2 * node + 1) {
        if (child + 1 < size && this.#precedes(from + child, from + child + 1)) child++;
        if (!this.#precedes(from + node, from + child)) return;
        this.#swap(from + node, from + child);
      }
    };
    for (let node = (to - from - 1) >> 1; node >= 0; node--) sift(node, to - from);
    for (let size = to - from - 1; size >= 0; size--) {
      this.#swap(from, from + size);
      sift(0, size);
    }
  }

  /** After a lopsided split, three items in the middle change places with pseudo-random ones. */
  #scatter({ from, to }: Range): void {
    const size = to - from;
    const mask = (1n << BigInt(size.toString(2).length)) - 1n;
    let state = BigInt(size);
    for (const offset of [-1, 0, 1]) {
      state = BigInt.asUintN(64, state ^ (state << 13n));
      state ^= state >> 7n;
      state = BigInt.asUintN(64, state ^ (state << 17n));
      this.#swap(from + (size >> 2) * 2 + offset, from + (Number(state & mask) % size));
    }
  }

  /** The median of some samples, and how many pairs of them were out of order. */
  #samplePivot({ from, to }: Range): { pivot: number; inversions: number } {
    let inversions = 0;
    const ordered = (i: number, j: number): [number, number] => {
      if (!this.#precedes(j, i)) return [i, j];
      inversions++;
      return [j, i];
    };
    const median = (a: number, b: number, c: number) => {
      const [low, high] = ordered(a, b);
      return ordered(low, ordered(high, c)[0])[1];
    };
    const size = to - from;
    const sample = (quarter: number) => {
      const at = from + (size >> 2) * quarter;
      return size >= LONG ? median(at - 1, at, at + 1) : at;
    };
    const pivot = median(sample(1), sample(2), sample(3));
    return { pivot, inversions };
  }

  /** Finishes a range that has only a few items out of place. */
  #finishesNearlySorted({ from, to }: Range): boolean {
    let at = from + 1;
    for (let repairs = 0; repairs < 5; repairs++) {
      while (at < to && !this.#precedes(at, at - 1)) at++;
      if (at === to) return true;
      if (to - from < LONG) return false;
      this.#swap(at, at - 1);
      if (at - from >= 2) this.#sink(at - 1, 0);
      for (let i = at + 1; i < to && this.#precedes(i, i - 1); i++) this.#swap(i, i - 1);
    }
    return false;
  }

  /** Puts the pivot first, and behind it the items that belong on the left. Returns the last of those. */
  #split({ from, to }: Range, pivot: number, goesLeft: (index: number) => boolean): { last: number; moved: boolean } {
    this.#swap(from, pivot);
    let moved = false;
    for (let left = from + 1, right = to - 1; ; left++, right--) {
      while (left <= right && goesLeft(left)) left++;
      while (left <= right && !goesLeft(right)) right--;
      if (left > right) return { last: right, moved };
      this.#swap(left, right);
      moved = true;
    }
  }

  sort(whole: Range, scatters: number): void {
    const range = { ...whole };
    let scattersLeft = scatters;
    let wasEven = true;
    let wasInOrder = true;
    while (range.to - range.from > SHORT) {
      const { from, to } = range;
      if (scattersLeft === 0) {
        this.#heapSort(range);
        return;
      }
      if (!wasEven) {
        this.#scatter(range);
        scattersLeft--;
      }
      const sample = this.#samplePivot(range);
      const isDescending = sample.inversions === 12;
      for (let i = from, j = to - 1; isDescending && i < j; i++, j--) this.#swap(i, j);
      const pivot = isDescending ? to - 1 - (sample.pivot - from) : sample.pivot;
      const looksSorted = wasEven && wasInOrder && (isDescending || sample.inversions === 0);
      if (looksSorted && this.#finishesNearlySorted(range)) return;
      if (from > 0 && !this.#precedes(from - 1, pivot)) {
        range.from = this.#split(range, pivot, (index) => !this.#precedes(from, index)).last + 1;
        continue;
      }
      const { last: middle, moved } = this.#split(range, pivot, (index) => this.#precedes(index, from));
      this.#swap(middle, from);
      const left = { from, to: middle };
      const right = { from: middle + 1, to };
      const isLeftSmaller = middle - from < to - middle;
      wasInOrder = !moved;
      wasEven = Math.min(middle - from, to - middle) >= (to - from) >> 3;
      this.sort(isLeftSmaller ? left : right, scattersLeft);
      Object.assign(range, isLeftSmaller ? right : left);
    }
    for (let i = range.from + 1; i < range.to; i++) this.#sink(i, range.from);
  }
}

export function sortedAsHelmDoes<T>(items: readonly T[], keyOf: (item: T) => string): T[] {
  const sorted = [...items];
  new Sorter(sorted, keyOf).sort({ from: 0, to: sorted.length }, sorted.length.toString(2).length);
  return sorted;
}
