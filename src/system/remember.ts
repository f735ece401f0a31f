/** Gives a function that reads again only once the stamp differs. */
export function rememberBy<T>(stampOf: () => string, read: () => T): () => T {
  let last: { stamp: string; value: T } | undefined;
  return () => {
    const stamp = stampOf();
    if (last?.stamp !== stamp) last = { stamp, value: read() };
    return last.value;
  };
}
