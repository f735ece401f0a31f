import { Command } from '@commander-js/extra-typings';
import { totalBytes } from '../../core/items';
import { formatSize } from '../../core/sizes';
import { sentences } from '../../core/text';
import { describeDropping, describeFinding } from '../../core/wording/summaries';
import { formatCount } from '../../core/wording/words';
import { withHome } from '../../system/probes';
import { callHome, type Run } from '../calling';
import { isOfKind, storesAtStart } from '../find-store';
import type { Outcome } from '../output';
import { anywhere } from '../running';
import { table } from '../tables';

export const stores = new Command('stores')
  .description('list every known store on this machine, the largest first')
  .option('--scan <folder...>', 'first look for stores under these folders, and remember them')
  .option('--drop <path...>', 'take a store off the list, or stop looking through a folder')
  .action(anywhere(listStores));

async function listStores(run: Run, { scan, drop = [] }: { scan?: string[]; drop?: string[] }): Promise<Outcome> {
  const done: string[] = [];
  for (const place of drop.map(withHome))
    done.push(describeDropping(place, await callHome(run, 'dropFromList', { place })));
  const finding = scan && (await callHome(run, 'findProjects', { folders: scan.map(withHome) }));
  const machine = await callHome(run, 'measureMachine', { found: await storesAtStart(run.flags) });
  const rows = machine.stores
    .map(({ target: { store }, name, available, isMissed, keepEverything, figures, problem }) => ({
      kind: store.kind,
      root: store.formerRoot ?? store.root,
      name,
      available,
      gone: !available && !isMissed,
      bytes: figures?.bytes ?? null,
      sessions: figures?.sessions ?? null,
      workAtRisk: figures?.workAtRisk ?? null,
      keepEverything,
      problem,
    }))
    .filter((row) => isOfKind(run.flags, row))
    .sort((a, b) => (b.bytes ?? -1) - (a.bytes ?? -1));
  const cells = rows.map(({ name, kind, bytes, sessions, workAtRisk, keepEverything, available, gone, root }) => ({
    NAME: name,
    KIND: kind,
    'TAKES>': available ? formatSize(bytes) : gone ? 'gone' : 'unavailable',
    'SESSIONS>': sessions === null ? '' : formatCount(sessions),
    'AT RISK>': workAtRisk ? formatCount(workAtRisk) : '',
    KEEPS: keepEverything ? 'all' : '',
    STORE: root,
  }));
  const { folders, keepEverything, data } = machine;
  const dataJson = { dataFolder: data.folder, dataBytes: data.bytes };
  return {
    json: { stores: rows, folders, keepEverything, ...dataJson, unreadable: finding?.unreadable },
    lines: () => [table(cells), rows.map(({ name, problem }) => problem !== null && `${name}: ${problem}`)],
    summary: sentences(
      ...done,
      finding && describeFinding(finding),
      `The stores take ${formatSize(totalBytes(rows))}, and Session Keeper's data folder ${formatSize(data.bytes)}.`,
      folders.length > 0 ? `Looking in: ${folders.join(', ')}.` : 'Add --scan with a folder to look for more.',
    ),
  };
}
