/** Gives a function that reads again only once the stamp differs. */
export function rememberBy<T>(stampOf: () => unknown, read: () => T): () => T {
  let last: { stamp: unknown; value: T } | undefined;
  return () => {
    const stamp = stampOf();
    if (!last || last.stamp !== stamp) last = { stamp, value: read() };
    return last.value;
  };
}
