import type { Job } from '../core/job';
import { perform, type Operation, type RequestOf, type ResultOf, type TargetOf } from '../keeper/operations';
import type { Caller } from '../keeper/records/context';
import type { StoreFlags } from './flags';

export interface Run {
  flags: StoreFlags;
  job: Job;
}

export const callerFor = ({ now }: StoreFlags): Caller => ({ frontEnd: 'cli', now });

/** Performs an operation that spans stores. */
export const callHome = <K extends Operation>(run: Run, operation: K, request: RequestOf<K>): Promise<ResultOf<K>> =>
  perform(operation, callerFor(run.flags) as TargetOf<K>, request, run);
