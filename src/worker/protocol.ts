import type { Operation } from '../keeper/operations';
import type { Caller, Target } from '../keeper/records/context';

// Both ends are ours and ship together, so these messages are trusted as typed.

export type ToWorker =
  | { type: 'call'; id: number; operation: Operation; target: Target | Caller; request: unknown }
  | { type: 'cancel'; id: number };

export type FromWorker =
  | { type: 'progress'; id: number; done: number; total: number }
  | { type: 'result'; id: number; result: unknown }
  | { type: 'error'; id: number; code: string; message: string; stack: string | undefined };
