import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { totalBytes } from '../../core/items';
import type { Job } from '../../core/job';
import { compactionNotes, shareOut, usageAround } from '../database/usage';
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
  const size = isReadable ? database.size() : { bytes: database.bytes, slackBytes: 0 };
  const inDatabase = copies.flatMap(({ source, summary }) => (source.isInDatabase ? summary : []));
  const files = copies.flatMap(({ source, summary }) =>
    source.isInDatabase ? [] : { path: source.file, bytes: summary.bytes },
  );
  const ownCleanup = t`OpenClaw's own cleanup decides when they go.`;
  const wording: Record<string, Partial<Category>> = {
    sessions: { why: ownCleanup },
    indexes: {
      why: isReadable
        ? t`OpenClaw keeps its memory in the same database.`
        : t`The database cannot be read, so its parts are unknown.`,
    },
  };
  const ofFiles = { id: 'transcript-files', label: t`Transcript files`, why: ownCleanup, listed: true };
  const known = [
    ...shareOut(database.path, size, totalBytes(inDatabase)).map((each) => ({ ...each, ...wording[each.id] })),
    { ...ofFiles, places: files, bytes: totalBytes(files) },
  ];
  const rest = { folder: path.dirname(sessions), why: t`Never opened or removed: checkpoints, traces and settings.` };
  return { ...(await usageAround(database.path, known, job, rest)), notes: compactionNotes(size) };
}
