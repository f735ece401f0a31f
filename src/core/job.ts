import { errorCode, errorSentence, isCancelled, Refusal } from './errors';

/** Lets long work report progress and notice cancellation. */
export interface Job {
  readonly signal: AbortSignal;
  /** Yields to the event loop, and throws if cancelled. Cheap enough to call for every item. */
  pause(): Promise<void>;
  progress(done: number, total: number): void;
}

/** For work that must follow a change even after a Cancel. */
export const uncancellable: Job = {
  signal: new AbortController().signal,
  pause: () => Promise.resolve(),
  progress: () => undefined,
};

/** For a step of work whose progress is counted further up. */
export const quietly = (job: Job): Job => ({ ...job, progress: () => undefined });

export interface Setback {
  id: string;
  reason: string;
  message: string;
}

/** What became of each item of a change. After Cancel, those not reached are in no list. */
export interface Report {
  done: string[];
  skipped: Setback[];
  failed: Setback[];
  cancelled: boolean;
}

/** What became of sessions that had to be put where their agent looks for them. */
export interface Settled {
  /** Those that the agent now finds in another folder. */
  moved: string[];
  /** What the agent may not list yet, and why. */
  left: Setback[];
}

export const emptyReport = (): Report => ({ done: [], skipped: [], failed: [], cancelled: false });

export function noteSetback(report: Report, id: string, error: unknown): void {
  const setback = { id, reason: errorCode(error), message: errorSentence(error) };
  (error instanceof Refusal ? report.skipped : report.failed).push(setback);
}

export const mergeReports = (...reports: Report[]): Report => mergeAll(reports);

export function mergeAll(reports: readonly Report[]): Report {
  return {
    done: reports.flatMap(({ done }) => done),
    skipped: reports.flatMap(({ skipped }) => skipped),
    failed: reports.flatMap(({ failed }) => failed),
    cancelled: reports.some(({ cancelled }) => cancelled),
  };
}

/** Changes each item in turn, and carries on if one fails. `change` returns false if the item needed no change. */
export async function changeEach<T extends { id: string }>(
  items: readonly T[],
  job: Job,
  change: (item: T) => unknown,
): Promise<Report> {
  const report = emptyReport();
  for (const [position, item] of items.entries()) {
    try {
      job.progress(position, items.length);
      await job.pause();
      if ((await change(item)) !== false) report.done.push(item.id);
    } catch (error) {
      if (isCancelled(error)) return { ...report, cancelled: true };
      noteSetback(report, item.id, error);
    }
  }
  return report;
}

/** A small file's change mostly waits for the disk, so this many are under way at once. */
export const AT_ONCE = 8;

/** Like `changeEach`, for changes that do not depend on each other's order. */
export async function changeSeveral<T extends { id: string }>(
  items: readonly T[],
  job: Job,
  change: (item: T) => unknown,
): Promise<Report> {
  const [reports, quiet] = [[] as Report[], quietly(job)];
  const waiting = items.entries();
  const work = async (): Promise<void> => {
    for (const [position, item] of waiting) {
      job.progress(position, items.length);
      if ((reports[position] = await changeEach([item], quiet, change)).cancelled) return;
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return mergeAll(reports);
}
