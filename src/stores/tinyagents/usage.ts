import { t } from '@vscode/l10n';
import { formatCount } from '../../core/wording/words';
import type { CompactionPreview } from '../abilities';
import { compactionNotes, shareOut } from '../database-usage';
import { trashCategory } from '../folder-trash';
import type { Category, Note } from '../store';
import type { Census } from './scanner';

interface Sizes {
  folder: number;
  trash: number;
  sessions: number;
}

export function categorise({ weights }: Census, sizes: Sizes, database: CompactionPreview): Category[] {
  const weight = (...tables: string[]): number => tables.reduce((sum, table) => sum + (weights.get(table) ?? 0), 0);
  const why = t`Pruned past the age limit, once the run has finished.`;
  const inDatabase = shareOut(database, sizes.sessions, [
    { id: 'run-events', bytes: weight('run_events'), label: t`Run events`, why },
    { id: 'telemetry', bytes: weight('run_telemetry'), label: t`Run telemetry`, why },
    {
      id: 'runs',
      bytes: weight('agent_runs', 'workflow_runs'),
      label: t`Runs and workflows`,
      why: t`Never pruned: the agent's own state.`,
    },
  ]);
  const other = Math.max(0, sizes.folder - sizes.trash - database.bytes);
  return [
    ...inDatabase,
    trashCategory(sizes.trash),
    {
      id: 'other',
      label: t`Other files`,
      why: t`Never cleaned: these are SQLite's files or your own.`,
      bytes: other,
      listed: false,
    },
  ].filter((category) => category.bytes > 0);
}

export function notesOn({ index }: Census, database: CompactionPreview): Note[] {
  const notes: Note[] = [];
  if (index.missing > 0) {
    const detail = t`Rows missing from the agent's search index: ${formatCount(index.missing)}. Reindex adds them.`;
    notes.push({ text: t`Index is incomplete`, detail, remedy: 'reindex' });
  } else if (index.stale > 0) {
    const detail = t`Rows in the agent's search index that refer to deleted content: ${formatCount(index.stale)}. Reindex removes them.`;
    notes.push({ text: t`Index is outdated`, detail, remedy: 'reindex' });
  }
  return [...notes, ...compactionNotes(database)];
}
