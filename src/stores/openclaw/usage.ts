import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { totalBytes } from '../../core/items';
import type { Job } from '../../core/job';
import { backupsOf, compactionNotes, measurePlaces, shareOut } from '../database-usage';
import { uncountedIn } from '../files/usage';
import type { Category, Scan } from '../store';
import type { AgentFolder } from './agent-folder';
import type { Copy } from './census';

/** Accounts for every byte of the agent's folder. `isReadable` is false if its database is absent or cannot be read. */
export async function usageOf(
  { database, sessions }: AgentFolder,
  isReadable: boolean,
  copies: readonly Copy[],
  job: Job,
): Promise<Omit<Scan, 'sessions'>> {
  const bytes = database.bytes;
  const size = { bytes, slackBytes: isReadable ? Math.max(0, bytes - database.usedBytes()) : 0 };
  const inDatabase = copies.flatMap(({ source, summary }) => (source.isInDatabase ? summary : []));
  const files = copies.flatMap(({ source, summary }) =>
    source.isInDatabase ? [] : { path: source.file, bytes: summary.bytes },
  );
  const backups = await backupsOf(database.path, job);
  const counted = [
    ...['', '-wal', '-journal'].map((suffix) => database.path + suffix),
    ...[...files, ...backups.category.places].map((place) => place.path),
  ];
  const other = await measurePlaces(uncountedIn(path.dirname(sessions), counted), job);
  const category = (id: string, label: string, why: string, places: Category['places']): Category => ({
    id,
    label,
    why,
    places,
    bytes: totalBytes(places),
    listed: id === 'transcript-files',
  });
  const ownCleanup = t`OpenClaw's own cleanup decides when they go.`;
  const wording: Record<string, Partial<Category>> = {
    sessions: { why: ownCleanup },
    indexes: {
      why: isReadable
        ? t`OpenClaw keeps its memory in the same database.`
        : t`The database cannot be read, so its parts are unknown.`,
    },
  };
  const categories = [
    ...shareOut(database.path, size, totalBytes(inDatabase)).map((each) => ({ ...each, ...wording[each.id] })),
    category('transcript-files', t`Transcript files`, ownCleanup, files),
    backups.category,
    category('other', t`Other files`, t`Never opened or removed: checkpoints, traces and settings.`, other.places),
  ].filter((each) => each.bytes > 0);
  return {
    bytes: totalBytes(categories),
    categories,
    unmeasured: backups.unmeasured ?? other.unmeasured,
    notes: compactionNotes(size),
  };
}
