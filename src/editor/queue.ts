/** Runs work one piece at a time. A piece that fails rejects for its own caller, and stops no other. */
export class Queue {
  private last: Promise<unknown> = Promise.resolve();
  private waiting: Promise<void> | undefined;

  /** Resolves once all the work so far has ended. */
  get drained(): Promise<unknown> {
    return this.last;
  }

  add(work: () => Promise<void>): Promise<void> {
    const done = this.last.then(work);
    this.last = done.catch(() => undefined);
    return done;
  }

  /** For work that is the same each time: one run goes on, and at most one waits. Resolves after a run that began later. */
  request(work: () => Promise<void>): Promise<void> {
    return (this.waiting ??= this.add(() => {
      this.waiting = undefined;
      return work();
    }));
  }
}
