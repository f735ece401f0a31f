import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { errorCode, errorSentence } from '../../core/errors';
import type { Overview } from '../../keeper/browse';
import { openSettings, SECTION } from '../settings';
import { unacceptedRisk } from '../status-bar';
import { deleteArchived, forget, keepEverything, restoreArchived, stopKeepingEverything } from './archive';
import { changeAutoPrune, turnOffAutoPrune, turnOnAutoPrune } from './auto-prune';
import { freeUpSpace } from './free-space';
import { invoke, type Services, type StoreCommand } from './invocation';
import { copyId, reveal } from './locating';
import { letOwnerDelete, pin, pinAtRisk, pinWithReason, reviewAtRisk, unpin, warnAboutRisk } from './pins';
import { exportMarkdown, openTranscript, resume } from './reading';
import { archiveSessions, clean, deleteSessions, prune } from './removal';
import { markAllCompleted, markCompleted, reindex } from './repairs';
import { searchSessions } from './search';
import { deleteFromTrash, emptyTrash, restore, undo } from './trash';

const hasTrash = ({ trash }: Overview): boolean => trash.count > 0;
const hasArchive = ({ archive }: Overview): boolean => archive.count > 0;
const hasRisk = (overview: Overview): boolean => unacceptedRisk(overview) > 0;
const hasAbandoned = ({ abandoned }: Overview): boolean => abandoned > 0;

const storeCommands: Record<string, StoreCommand> = {
  prune: { run: prune, changes: true },
  clean: { run: clean, changes: true },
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
    changes: false,
  },
  open: { run: openTranscript, changes: false },
  exportMarkdown: { run: exportMarkdown, changes: false },
  resume: { run: resume, changes: false },
  archive: { run: archiveSessions, changes: true },
  restoreArchived: { run: restoreArchived, changes: true, prefers: hasArchive },
  deleteArchived: { run: deleteArchived, changes: true, prefers: hasArchive },
  forget: { run: forget, changes: true },
  keepEverything: { run: keepEverything, changes: true, prefers: ({ archive }) => !archive.keepEverything },
  stopKeepingEverything: {
    run: stopKeepingEverything,
    changes: true,
    prefers: ({ archive }) => archive.keepEverything,
  },
  delete: { run: deleteSessions, changes: true },
  undo: { run: undo, changes: true, prefers: hasTrash },
  restore: { run: restore, changes: true, prefers: hasTrash },
  deleteFromTrash: { run: deleteFromTrash, changes: true, prefers: hasTrash },
  emptyTrash: { run: emptyTrash, changes: true, prefers: hasTrash },
  pin: { run: pin, changes: true },
  pinWithReason: { run: pinWithReason, changes: true },
  unpin: { run: unpin, changes: true },
  pinAtRisk: { run: pinAtRisk, changes: true, prefers: hasRisk },
  reviewAtRisk: { run: reviewAtRisk, changes: false, prefers: hasRisk },
  letOwnerDelete: { run: letOwnerDelete, changes: true, prefers: hasRisk },
  warnAboutRisk: { run: warnAboutRisk, changes: true, prefers: ({ ownerMayDelete }) => ownerMayDelete },
  reindex: { run: reindex, changes: true },
  markCompleted: { run: markCompleted, changes: true, prefers: hasAbandoned },
  markAllCompleted: { run: markAllCompleted, changes: true, prefers: hasAbandoned },
  reveal: { run: reveal, changes: false },
  copyId: { run: copyId, changes: false },
};

/** Every command goes through here, so every error becomes a plain sentence with a way to the log. */
export function registerCommands(services: Services): vscode.Disposable {
  const { stores, tree, messages } = services;
  const handlers: Record<string, (args: unknown[]) => unknown> = {
    refresh: () => stores.refresh({ fresh: true }),
    search: ([text]) => searchSessions(services, typeof text === 'string' ? text : ''),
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
