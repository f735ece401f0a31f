import { statSync } from 'node:fs';
import { t } from '@vscode/l10n';
import { cancellation, KeeperError, Refusal } from '../../core/errors';
import { changeEach, quietly } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { readChunks } from '../../system/chunks';
import { childPath } from '../../system/files';
import type { DatabaseFile } from '../../system/sqlite/database-file';
import type { Moment, ShieldedReport } from '../abilities';
import { EXPORT } from '../database/export-format';
import { doomedPath, eraseDoomed } from '../files/eraser';
import { BatchWriter, type Link } from './batch-file';
import { assertSound } from './damage';
import { bringBack } from './returning';

/** Each copy becomes a batch like those in the trash, and returns as they do. */
export async function receive(
  root: string,
  database: DatabaseFile,
  ids: readonly string[],
  unpack: (id: string, folder: string) => Promise<void>,
  moment: Moment,
): Promise<ShieldedReport> {
  if (ids.length > 0) assertSound(database.path);
  // A subagent that returns before its parent is linked to it when the parent follows.
  const links: Link[] = [];
  const silently = { ...moment, job: quietly(moment.job) };
  const report = await changeEach(
    ids.map((id) => ({ id })),
    moment.job,
    async ({ id }) => {
      assertAbsent(database, id);
      const folder = doomedPath(root);
      try {
        await unpack(id, folder);
        const rows = childPath(folder, EXPORT);
        const children = links.filter(({ parent }) => parent === id);
        const batch = BatchWriter.create(childPath(folder, 'batch.db'), database.path, children);
        try {
          links.push(...(await batch.addExport(id, readChunks(rows, moment.job), statSync(rows).size)));
          const { skipped, failed, cancelled } = await bringBack(database.path, batch, batch.items(), silently, {
            indexesAnew: true,
          });
          if (cancelled) throw cancellation();
          for (const { reason, message } of skipped) throw new Refusal(reason, message);
          for (const { reason, message } of failed) throw new KeeperError(reason, message);
        } finally {
          batch.close();
        }
      } finally {
        eraseDoomed(root);
      }
    },
  );
  return { ...report, pinned: [] };
}

function assertAbsent(database: DatabaseFile, id: string): void {
  const isIn = (table: string, column: string): boolean =>
    database.read((connection) => connection.has(`${table} WHERE ${column} = ?`, id));
  if (isIn('sessions', 'id')) throw refusal('exists');
  if (isIn('session_messages', 'session_id') || isIn('session_tool_calls', 'session_id'))
    throw new Refusal('exists', t`Some of its rows are still in the store, without a session. Prune those first.`);
}
