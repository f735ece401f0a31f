import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { countKinds, totalBytes, type Item } from '../../core/items';
import type { Job } from '../../core/job';
import { rowCount } from '../../core/wording/words';
import { shareOut, usageAround, type Size, type Usage } from '../database/usage';
import type { Note } from '../store';
import type { Census } from './census';

/** Every byte of the store's folder. */
export function usageOf(file: string, { tables, sessions }: Census, size: Size, job: Job): Promise<Usage> {
  const weight = (...names: string[]): number => totalBytes(names.flatMap((name) => tables.get(name) ?? []));
  const why = t`Pruned past the age limit, once the run has finished.`;
  const inDatabase = shareOut(file, size, totalBytes([...sessions.values()].map(({ session }) => session)), [
    { id: 'run-events', bytes: weight('run_events'), label: t`Run events`, why },
    { id: 'telemetry', bytes: weight('run_telemetry'), label: t`Run telemetry`, why },
    {
      id: 'runs',
      bytes: weight('agent_runs', 'workflow_runs'),
      label: t`Runs and workflows`,
      why: t`Never pruned: the agent's own state.`,
    },
  ]);
  const rest = { folder: path.dirname(file), why: t`Never cleaned: these are SQLite's files or your own.` };
  return usageAround(file, inDatabase, job, rest);
}

export function notesOn({ index }: Census, orphans: readonly Item[]): Note[] {
  const notes: Note[] = [];
  if (orphans.length > 0) {
    const detail = t`Prune moves ${rowCount(countKinds(orphans).rows)} to the trash: messages and tool calls whose session is gone.`;
    notes.push({ text: t`Rows without a session`, detail, remedy: 'prune' });
  }
  if (index === 'damaged') {
    const detail = t`The agent's search fails or misses sessions, and nothing can be removed or restored. Reindex builds the index anew.`;
    notes.push({ text: t`Index is damaged`, detail, remedy: 'reindex' });
  } else if (index.missing > 0) {
    const detail = t`The agent's search index lacks ${rowCount(index.missing)}, which Reindex adds.`;
    notes.push({ text: t`Index is incomplete`, detail, remedy: 'reindex' });
  } else if (index.stale > 0) {
    const detail = t`The agent's search index has ${rowCount(index.stale)} of deleted content, which Reindex removes.`;
    notes.push({ text: t`Index is outdated`, detail, remedy: 'reindex' });
  }
  return notes;
}
