import type * as z from 'zod';
import type { Job } from '../core/job';

// A store remembers nothing between runs. It lists its things and says how to describe one, and the keeper's catalog
// asks for that only where a thing has changed.

/** What was read from one thing. It is plain data, and a title in it has the name `title`. */
export interface Learnt {
  /** The thing's fingerprint when it was read. */
  fingerprint: string;
}

/** One kind of thing whose facts are slow to read. */
export interface Topic<Thing extends { id: string }, Facts extends Learnt> {
  name: string;
  schema: z.ZodType<Facts>;
  /** Cheap, and differs once the thing has changed. */
  fingerprintOf(thing: Thing, earlier: Facts): string;
  /** `earlier` are the facts that are now out of date. */
  describe(thing: Thing, job: Job, earlier: Facts | undefined): Facts | Promise<Facts>;
  /** False for facts that can change while the fingerprint stays the same. Another process then reads them anew. */
  isLasting?(facts: Facts): boolean;
}

/** Gives the facts of each thing, in order. `things` are all that there are, so the rest is forgotten. */
export type Learn = <Thing extends { id: string }, Facts extends Learnt>(
  topic: Topic<Thing, Facts>,
  things: readonly Thing[],
) => Promise<Facts[]>;

/** What was last learnt about one thing, in any process. It reads nothing of the store, so it may be out of date. */
export type Recall = <Facts extends Learnt>(topic: Topic<never, Facts>, id: string) => Facts | undefined;
