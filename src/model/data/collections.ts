export function groupBy<T>(items: Iterable<T>, keyOf: (item: T) => string): Map<string, [T, ...T[]]> {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

interface Cache<K, V> {
  has(key: K): boolean;
  get(key: K): V | undefined;
  set(key: K, value: V): unknown;
}

export function cached<K, V>(cache: Cache<K, V>, key: K, make: () => V): V {
  if (!cache.has(key)) cache.set(key, make());
  return cache.get(key) as V;
}

/** Like `cached`, for large values that can be made again: one that nobody uses may be forgotten. */
export function weaklyCached<K, V extends object>(cache: Map<K, WeakRef<V>>, key: K, make: () => V): V {
  const value = cache.get(key)?.deref() ?? make();
  cache.set(key, new WeakRef(value));
  return value;
}

export function once<V>(make: () => V): () => V {
  const cache = new Map<0, V>();
  return () => cached(cache, 0, make);
}
