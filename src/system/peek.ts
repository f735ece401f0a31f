/** For a look that the caller can do without: `undefined` whatever goes wrong. */
export function peek<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}
