import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { errorCode, errorSentence } from '../../core/errors';
import type { Overview } from '../../keeper/browse';
import { openSettings, SECTION } from '../settings';
import { unacceptedRisk } from '../status-bar';
import { addStore, removeStore, rootOf } from './added-stores';
import { deleteArchived, forget, keepEverything, restoreArchived, stopKeepingEverything } from './archive';
import { changeAutoPrune, turnOffAutoPrune, turnOnAutoPrune } from './auto-prune';
import { backfill, openDiary, rollBackBackfill } from './backfill';
import { compact, pruneParts, trim } from './database';
import { freeUpSpace } from './free-space';
import { invoke, type Services, type StoreCommand } from './invocation';
import { manageAgain, stopManaging } from './leaving';
import { copyId, reveal } from './locating';
import { reviewMemories } from './memories';
import { letOwnerDelete, pin, pinAtRisk, pinWithReason, reviewAtRisk, unpin, warnAboutRisk } from './pins';
import { exportMarkdown, openTranscript, resume } from './reading';
import { archiveSessions, clean, deleteSessions, prune } from './removal';
import { markAllCompleted, markCompleted, reindex } from './repairs';
import { configureRetention } from './retention';
import { trySample } from './sample';
import { searchSessions } from './search';
import { deleteFromTrash, emptyTrash, restore, undo } from './trash';

const hasTrash = ({ trash }: Overview): boolean => trash.count > 0;
const hasArchive = ({ archive }: Overview): boolean => archive.count > 0;
const hasDiary = ({ diary }: Overview): boolean => diary !== null;
const hasRisk = (overview: Overview): boolean => unacceptedRisk(overview) > 0;
const hasAbandoned = ({ abandoned }: Overview): boolean => abandoned > 0;

const storeCommands: Record<string, StoreCommand> = {
  prune: { run: prune, changes: true },
  pruneParts: { run: pruneParts, changes: true, needs: 'parts' },
  configureRetention: { run: configureRetention, changes: true, needs: 'configures' },
  backfill: { run: backfill, changes: false, needs: 'reads' },
  openDiary: { run: openDiary, changes: false, needs: 'reads', prefers: hasDiary },
  reviewMemories: { run: reviewMemories, changes: false, needs: 'reads', prefers: hasDiary },
  rollBackBackfill: { run: rollBackBackfill, changes: false, needs: 'reads', prefers: hasDiary },
  stopManaging: { run: stopManaging, changes: true },
  trim: { run: trim, changes: true, needs: 'trims' },
  compact: { run: compact, changes: true, needs: 'compacts' },
  clean: { run: clean, changes: true, needs: 'cleans' },
  freeUpSpace: { run: freeUpSpace, changes: true, prefers: ({ low }) => low },
  changeAutoPrune: { run: changeAutoPrune, changes: true },
  turnOnAutoPrune: { run: turnOnAutoPrune, changes: true },
  turnOffAutoPrune: { run: turnOffAutoPrune, changes: true, prefers: ({ auto }) => auto.on },
  showStatus: {
    run: ({ reports, store }) => reports.open(store, 'statusReport', t`Status of ${store.ref.name}`),
    changes: false,
  },
  showHistory: {
    run: ({ reports, store }) => reports.open(store, 'historyReport', t`History of ${store.ref.name}`),
    servesLost: true,
    changes: false,
  },
  open: { run: openTranscript, changes: false, needs: 'reads' },
  exportMarkdown: { run: exportMarkdown, changes: false, needs: 'reads' },
  resume: { run: resume, changes: false, needs: 'archives' },
  archive: { run: archiveSessions, changes: true, needs: 'archives' },
  restoreArchived: { run: restoreArchived, changes: true, needs: 'archives', servesLost: true, prefers: hasArchive },
  deleteArchived: { run: deleteArchived, changes: true, needs: 'archives', servesLost: true, prefers: hasArchive },
  forget: { run: forget, changes: true, needs: 'removes' },
  keepEverything: {
    run: keepEverything,
    changes: true,
    needs: 'archives',
    prefers: ({ archive }) => !archive.keepEverything,
  },
  stopKeepingEverything: {
    run: stopKeepingEverything,
    changes: true,
    needs: 'archives',
    prefers: ({ archive }) => archive.keepEverything,
  },
  delete: { run: deleteSessions, changes: true, needs: 'removes' },
  undo: { run: undo, changes: true, needs: 'removes', prefers: hasTrash },
  restore: { run: restore, changes: true, needs: 'removes', prefers: hasTrash },
  deleteFromTrash: { run: deleteFromTrash, changes: true, needs: 'removes', prefers: hasTrash },
  emptyTrash: { run: emptyTrash, changes: true, needs: 'removes', prefers: hasTrash },
  pin: { run: pin, changes: true },
  pinWithReason: { run: pinWithReason, changes: true },
  unpin: { run: unpin, changes: true },
  pinAtRisk: { run: pinAtRisk, changes: true, needs: 'archives', prefers: hasRisk },
  reviewAtRisk: { run: reviewAtRisk, changes: false, needs: 'archives', prefers: hasRisk },
  letOwnerDelete: { run: letOwnerDelete, changes: true, needs: 'archives', prefers: hasRisk },
  warnAboutRisk: {
    run: warnAboutRisk,
    changes: true,
    needs: 'archives',
    prefers: ({ ownerMayDelete }) => ownerMayDelete,
  },
  reindex: { run: reindex, changes: true, needs: 'reindexes' },
  markCompleted: { run: markCompleted, changes: true, needs: 'completes', prefers: hasAbandoned },
  markAllCompleted: { run: markAllCompleted, changes: true, needs: 'completes', prefers: hasAbandoned },
  reveal: { run: reveal, changes: false },
  copyId: { run: copyId, changes: false },
};

/** Every command goes through here, so every error becomes a plain sentence with a way to the log. */
export function registerCommands(services: Services): vscode.Disposable {
  const { stores, tree, messages } = services;
  const handlers: Record<string, (args: unknown[]) => unknown> = {
    refresh: () => stores.refresh({ fresh: true }),
    search: ([text]) => searchSessions(services, typeof text === 'string' ? text : ''),
    addStore: ([folder]) => addStore(services, folder),
    removeStore: ([row]) => removeStore(services, row),
    trySample: () => trySample(services),
    manageAgain: ([row]) => manageAgain(services, row),
    showStorage: ([row]) => services.storage.show(rootOf(row)),
    sortByAge: () => tree.sortBy('age'),
    sortBySize: () => tree.sortBy('size'),
    showMore: ([parentKey]) => tree.showMore(String(parentKey)),
    showLog: () => messages.log.show(),
    openSettings,
  };
  for (const [name, command] of Object.entries(storeCommands))
    handlers[name] = (args) => invoke(services, command, args);

  return vscode.Disposable.from(
    ...Object.entries(handlers).map(([name, handler]) =>
      vscode.commands.registerCommand(`${SECTION}.${name}`, async (...args: unknown[]) => {
        try {
          await handler(args);
        } catch (error) {
          if (errorCode(error) === 'nothing-to-do') messages.info(errorSentence(error));
          else messages.error(error);
        }
      }),
    ),
  );
}
