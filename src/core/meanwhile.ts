/** Calls `look` after each pause for as long as `work` runs, and then gives the result of that. */
export async function meanwhile<T>(work: Promise<T>, pauseMs: number, look: () => Promise<unknown>): Promise<T> {
  const ended = work.then(() => true).catch(() => true);
  for (let timer: NodeJS.Timeout | undefined; ; await look()) {
    const paused = new Promise<false>((resolve) => (timer = setTimeout(resolve, pauseMs, false)));
    if (await Promise.race([ended, paused]).finally(() => clearTimeout(timer))) return work;
  }
}
