import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { errorCode, errorSentence } from '../core/errors';
import type { Overview } from '../keeper/views/overview';
import { turnOffAutoPrune, turnOnAutoPrune } from './auto-prune/commands';
import { configureRetention } from './auto-prune/limits';
import { backfill, openDiary, rollBackBackfill } from './backfill/commands';
import { reviewMemories } from './backfill/memories';
import { invoke, noHistory, type Invocation, type Services, type StoreCommand } from './invocation';
import { freeUpSpace } from './low-disk/free-space';
import { compact, pruneParts, trim } from './maintenance/database';
import { markAllCompleted, markCompleted, reindex } from './maintenance/repairs';
import { keepEverything, keepOnMachine, restoreArchived, stopKeepingEverything, verify } from './protection/archive';
import { restoreAll, restoreFromFolder } from './protection/importing';
import { chooseMirror, turnOffMirror } from './protection/mirror';
import { protection } from './protection/picker';
import { letOwnerDelete, pin, pinAtRisk, pinWithReason, unpin, warnAboutRisk } from './protection/pins';
import { giveUpDataFolder, relink, startAfresh } from './protection/relink';
import { bringSessions } from './protection/renaming';
import { unacceptedRisk } from './protection/risk';
import { setUp } from './protection/setup';
import { deleteArchived, forget } from './removal/for-good';
import { archiveSessions, clean, deleteSessions, prune } from './removal/prune-and-delete';
import { deleteFromTrash, emptyTrash, restore, undo } from './removal/trash';
import { searchChanges, searchSessions } from './search/picker';
import { sessionPicks } from './session-pick';
import { addStore, declineOffered, removeStore, trySample } from './stores/add-and-remove';
import { findProjects } from './stores/find-projects';
import { manageAgain, stopManaging } from './stores/stop-managing';
import { rootOf, subjectsOf } from './subjects';
import { installCommandLine, turnOffTimer, turnOnTimer } from './timer/commands';
import { copyAsContext, openTranscript, resume } from './transcript/commands';
import { exportMarkdown } from './transcript/exporting';
import { ShownRow } from './tree/shown-rows';
import { openSettings, SECTION } from './ui/workbench';

const hasTrash = ({ trash }: Overview): boolean => trash.count > 0;
const hasArchive = ({ archive }: Overview): boolean => archive.count > 0;
const hasAnythingToRestore = (overview: Overview): boolean => hasTrash(overview) || overview.archive.restorable > 0;
const keepsAll = ({ archive }: Overview): boolean => archive.keepEverything;
const hasDiary = ({ diary }: Overview): boolean => diary !== null;
const hasRisk = (overview: Overview): boolean => unacceptedRisk(overview) > 0;
const hasAbandoned = ({ abandoned }: Overview): boolean => abandoned > 0;

const reveal = ({ store, subjects, messages }: Invocation): Promise<void> =>
  messages.reveal(store.uriOf(subjects[0]?.row?.path ?? store.ref.root));

const showHistory = ({ storage, store }: Invocation): void => storage.show(store.ref.root, 'history');

async function showStorage({ stores, storage }: Services, row: unknown): Promise<void> {
  await stores.found;
  if (stores.all.length === 0) await stores.others.list();
  if (stores.all.length + stores.others.listed.length === 0) throw noHistory();
  storage.show(rootOf(row));
}

async function copyId({ selection, messages }: Invocation): Promise<void> {
  const ids = selection.flatMap(({ id }) => id ?? []);
  await vscode.env.clipboard.writeText(ids.join('\n'));
  messages.note(ids.length === 1 ? t`Copied the id.` : t`Copied ${ids.length} ids.`);
}

/** Commands in the view's title bar. They get the focused row, or an empty argument if there is none. */
function commandsInViewTitle({ packageJSON }: vscode.Extension<unknown>): (string | undefined)[] {
  const { menus } = (packageJSON as typeof import('../../package.json')).contributes;
  return [...menus['view/title'], ...menus['sessionKeeper.filter']].map((entry) => entry.command);
}

/** These change no answer and no store. */
const ONLY_LOOKS = /^(search|sortBy|show|open)/;

const storeCommands: Record<string, StoreCommand> = {
  prune: { run: prune },
  pruneParts: { run: pruneParts, needs: 'parts' },
  configureRetention: {
    run: ({ store, overview, messages }) => configureRetention(store, overview, messages),
    needs: 'configures',
  },
  backfill: { run: backfill, onlyReads: true, needs: 'reads' },
  openDiary: { run: openDiary, onlyReads: true, needs: 'reads', prefers: hasDiary },
  reviewMemories: { run: reviewMemories, onlyReads: true, needs: 'reads', prefers: hasDiary },
  rollBackBackfill: { run: rollBackBackfill, onlyReads: true, needs: 'reads', prefers: hasDiary },
  stopManaging: { run: stopManaging },
  trim: { run: trim, needs: 'trims' },
  compact: { run: compact, needs: 'compacts' },
  clean: { run: clean, needs: 'cleans' },
  turnOnAutoPrune: { run: turnOnAutoPrune },
  turnOffAutoPrune: { run: turnOffAutoPrune, prefers: ({ auto }) => auto.on },
  showStatus: { run: ({ storage, store }) => storage.show(store.ref.root, 'status'), onlyReads: true },
  showHistory: { run: showHistory, onlyReads: true, servesLost: true },
  open: { run: openTranscript, onlyReads: true, needs: 'reads' },
  exportMarkdown: { run: exportMarkdown, onlyReads: true, needs: 'reads' },
  copyAsContext: { run: copyAsContext, onlyReads: true, needs: 'reads' },
  resume: { run: resume, onlyReads: true, needs: 'reads' },
  archive: { run: archiveSessions, needs: 'restores' },
  restoreArchived: { run: restoreArchived, needs: 'restores' },
  deleteArchived: { run: deleteArchived, needs: 'archives', servesLost: true },
  verify: { run: verify, needs: 'archives', servesLost: true, prefers: hasArchive },
  startAfresh: { run: startAfresh, prefers: ({ missingRecords }) => missingRecords !== null },
  relink: { run: relink, servesLost: true, prefers: () => false },
  forget: { run: forget, needs: 'removes' },
  keepEverything: { run: keepEverything, needs: 'archives', prefers: (each) => !keepsAll(each), servesEach: hasRisk },
  stopKeepingEverything: { run: stopKeepingEverything, needs: 'archives', prefers: keepsAll },
  delete: { run: deleteSessions, needs: 'removes' },
  undo: { run: undo, needs: 'removes', prefers: hasAnythingToRestore },
  restore: { run: restore, needs: 'removes' },
  deleteFromTrash: { run: deleteFromTrash, needs: 'removes' },
  emptyTrash: { run: emptyTrash, needs: 'removes', prefers: hasTrash },
  pin: { run: pin, needs: 'pins', movesNothing: true },
  pinWithReason: { run: pinWithReason, movesNothing: true },
  unpin: { run: unpin, needs: 'pins', movesNothing: true },
  pinAtRisk: { run: pinAtRisk, needs: 'savesAtRisk', prefers: hasRisk, servesEach: hasRisk },
  letOwnerDelete: { run: letOwnerDelete, needs: 'savesAtRisk', prefers: hasRisk },
  warnAboutRisk: { run: warnAboutRisk, needs: 'savesAtRisk', prefers: ({ ownerMayDelete }) => ownerMayDelete },
  reindex: { run: reindex, needs: 'reindexes' },
  markCompleted: { run: markCompleted, needs: 'completes' },
  markAllCompleted: { run: markAllCompleted, needs: 'completes', prefers: hasAbandoned },
  reveal: { run: reveal, onlyReads: true },
  copyId: { run: copyId, onlyReads: true },
};

/** Registers every command with a wrapper that shows errors as plain messages. */
export function registerCommands(services: Services, extension: vscode.Extension<unknown>): vscode.Disposable {
  const inViewTitle = commandsInViewTitle(extension);
  const { stores, tree, results, verdicts, messages } = services;
  const picks = sessionPicks();
  const handlers: Record<string, (args: unknown[]) => unknown> = {
    refresh: () => stores.refresh({ fresh: true }).then(() => messages.note(t`The sessions are up to date.`)),
    search: ([text]) => searchSessions(services, typeof text === 'string' ? text : undefined),
    searchChanges: ([file]) => searchChanges(services, file),
    searchAgain: () => results.refresh(),
    searchClear: () => results.clear(),
    showNextHit: () => results.step(1),
    showPreviousHit: () => results.step(-1),
    showMoreHits: () => results.showMore(),
    openHit: ([key]) => results.open(key),
    addStore: ([folder]) => addStore(services, folder),
    addOffered: ([row]) => addStore(services, rootOf(row)),
    declineOffered: ([row]) => declineOffered(services, row),
    findProjects: ([folder]) => findProjects(services, folder),
    freeUpSpace: ([row]) => freeUpSpace(services, rootOf(row)),
    setUp: () => setUp(services),
    protection: (given) => protection(services, given),
    changeAutoPrune: (given) => protection(services, given),
    reviewAtRisk: (given) => protection(services, given),
    keepOnMachine: () => keepOnMachine(services, true),
    stopKeepingOnMachine: () => keepOnMachine(services, false),
    chooseMirror: ([folder]) => chooseMirror(services, folder),
    turnOffMirror: () => turnOffMirror(services),
    restoreFromFolder: ([folder]) => restoreFromFolder(services, folder),
    restoreAll: () => restoreAll(services),
    bringSessions: ([row]) => bringSessions(services, row),
    removeStore: ([row]) => removeStore(services, row),
    turnOnTimer: () => turnOnTimer(services),
    turnOffTimer: () => turnOffTimer(services),
    installCommandLine: () => installCommandLine(services),
    trySample: () => trySample(services),
    manageAgain: ([row]) => manageAgain(services, row),
    showStorage: ([row]) => showStorage(services, row),
    sortByAge: () => tree.sortBy('age'),
    sortBySize: () => tree.sortBy('size'),
    showAtRisk: () => tree.filterBy('atRisk'),
    showPinned: () => tree.filterBy('pinned'),
    showAll: () => tree.filterBy(undefined),
    showMore: ([parentKey]) => tree.showMore(String(parentKey)),
    showLog: () => messages.log.show(),
    openSettings,
  };
  for (const [name, command] of Object.entries(storeCommands))
    handlers[name] = (args) => invoke(services, { ...command, picks: picks[name] }, args);
  const startAfreshInStore = handlers.startAfresh;
  handlers.startAfresh = async (args) => (await giveUpDataFolder(services)) || startAfreshInStore?.(args);

  const run = async (name: string, given: unknown[]): Promise<void> => {
    const isOnRows = !inViewTitle.includes(`${SECTION}.${name}`);
    try {
      // A key gives only the row that has the focus, without the selection that it is in.
      const [clicked] = given;
      if (clicked instanceof ShownRow && isOnRows) given = [clicked, given[1] ?? tree.selectionWith(clicked)];
      const rows = given.slice(0, 1).concat(Array.isArray(given[1]) ? given[1] : []);
      if (rows.some((row) => row instanceof ShownRow)) tree.holdStill();
      // The editor passes an empty argument for a row that has gone, or that it is just redrawing.
      if (rows.some((row) => row == null) && isOnRows) {
        messages.warn(t`Nothing was done, because that row changed just as you clicked. Please try again.`);
        return;
      }
      await handlers[name]?.(given.map(withNodes));
      // The verdict follows the window's own stores by itself.
      const isElsewhere = subjectsOf(given.map(withNodes)).some(
        ({ root }) => root !== '' && !stores.here.some(({ ref }) => ref.root === root),
      );
      const onStore = storeCommands[name];
      if (onStore ? !onStore.onlyReads && (isElsewhere || given.length === 0) : !ONLY_LOOKS.test(name))
        void verdicts.refresh();
      // A command on a store decides for itself what must be redrawn.
      if (!onStore) await tree.catchUp();
    } catch (error) {
      const code = errorCode(error);
      const trySampleFirst = () => trySample(services).then(() => run(name, given));
      // On a new machine there is nothing to restore but from a folder.
      if (name === 'restore' && ['no-history', 'nothing-to-do'].includes(code))
        messages.info(errorSentence(error), { [t`Restore from a Folder…`]: () => run('restoreFromFolder', []) });
      else if (code === 'no-history')
        messages.info(errorSentence(error), { [t`Try With Sample Data`]: trySampleFirst });
      else if (code === 'nothing-to-do') messages.info(errorSentence(error));
      else messages.error(error);
    }
  };
  return vscode.Disposable.from(
    ...Object.keys(handlers).map((name) =>
      vscode.commands.registerCommand(`${SECTION}.${name}`, (...given: unknown[]) => run(name, given)),
    ),
  );
}

const withNodes = (given: unknown): unknown =>
  Array.isArray(given) ? given.map(withNodes) : given instanceof ShownRow ? given.node : given;
