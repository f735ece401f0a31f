import type { Job, Report } from '../core/job';
import { loadSqlJs } from '../system/sql-js';
import { backfill, lostSources, rollBack } from './backfill';
import { remember, rememberInProject, stagedMemories, unremembered } from './backfill/memories';
import { storeForFiles } from './backfill/named-files';
import { answer, configure } from './changes/approval';
import { forget, previewForgetting } from './changes/forget';
import { forgetEarlierCopies } from './changes/forget-earlier';
import {
  applyPreview,
  approvePreview,
  closePreview,
  openPreview,
  previewLoss,
  previewPlan,
  previewRows,
} from './changes/previews';
import { restoreAll } from './changes/restore-all';
import { restoreArchived } from './changes/restoring';
import { leave, previewLeaving } from './changes/stop-managing';
import { restoreNamed, undo } from './changes/undo';
import { goneStores, lostStores, movedTo } from './identity/known-stores';
import { startAfresh } from './identity/missing';
import { openContext, openHome } from './identity/opening';
import { leavePackagedEditor } from './identity/packaged-editor';
import { claimLimits } from './identity/own-limits';
import { declineRelink, markStore, relink } from './identity/relink';
import { importFolder } from './importing/importing';
import { surveyAndRestorePins } from './keeping/markers';
import { pin, setOwnerMayDelete, unpin } from './keeping/pins';
import { copyIfKept, copyPinned, copySessions, setKeepEverything } from './keeping/refreshing';
import { findIds, shortIds } from './library/ids';
import { storesOfProject } from './library/projects';
import { recalledSessions } from './library/vanished';
import { findAgain, findProjects } from './machine/finding';
import { dropFromList, leaveAlone, storesToServe } from './machine/listing';
import { compact, previewCompaction } from './maintenance/compaction';
import { byOwner, erasingCommands, ownersBackfill, type Handing } from './maintenance/owner-commands';
import { applyRenaming, findRenaming, noteRenamingAsked, previewRenaming, undoRenaming } from './maintenance/renaming';
import { markCompleted, reindex } from './maintenance/repairs';
import { prepareResume } from './maintenance/resuming';
import { setMirror } from './mirror/place';
import { mirrorStatus } from './mirror/status';
import type { Caller, Context, HomeContext, Target } from './records/context';
import { giveUpDataFolder, noteDataFolder } from './records/data-folder-use';
import { describeStore } from './records/features';
import { assertWritable } from './records/locking';
import { missingDataFolder } from './records/missing-data-folder';
import { search } from './search';
import { goneAmong } from './search/documents';
import { prepareSearch } from './search/preparing';
import { answerNotice, claimNotice, dueNotice } from './space/advisor';
import { measureMachine, recallMachine } from './space/sizes';
import { previewOffer, spaceOn, takeIndex, takeOffer } from './space/space';
import { installCommandLine } from './timer/on-path';
import { noteTimerRun, timerStatus } from './timer/status';
import { previewTimer, setTimer } from './timer/switching';
import { changedFile } from './transcripts/changed-files';
import * as exporting from './transcripts/exporting';
import { findInTranscript } from './transcripts/finding';
import { transcriptState } from './transcripts/state';
import * as transcripts from './transcripts/transcripts';
import { answerForMachine, copyAllStores, mirrorAll } from './upkeep/machine';
import { previewSweep, upkeep } from './upkeep/upkeep';
import { verify } from './upkeep/verifying';
import { acceptProblems, check, checkAfterRun } from './verdict/checking';
import { checkLogs } from './verdict/logs';
import { machineState } from './verdict/machine-state';
import { previewSetup, setUp } from './verdict/setup';
import { archiveRows, rows, sidebarRows, trashRows } from './views/browse';
import { countRestOfProject, listProject, listStore } from './views/lists';
import { overview } from './views/overview';
import { history, historyReport, statusReport } from './views/reports';
import { makeSample } from './views/sample';
import { storage } from './views/storage';

export { saveCatalogs } from './records/locking';

type Run = (context: never, request: never) => unknown;

interface Description {
  /** Takes a context and at most one request. */
  run: Run;
  /** It needs a store that can be written to, and may leave our id in it. */
  changesStore?: true;
  /** The editor runs it by itself. It never leaves our id, since opening a project must change nothing there. */
  unasked?: true;
  /** Pin files that the agent has removed are put back first. Under cron, no other operation may come to do that. */
  restoresPins?: true;
  /**
   * The operation can pin sessions, so pinned sessions are copied before it returns. `withoutEditor` limits that to the
   * command line, since the editor makes the copies in the background.
   */
  copies?: 'always' | 'withoutEditor';
  /** Replaces `run` if only the agent may change the store. The result may hold little besides `handover`. */
  byOwner?: Run;
  /** It also runs while the data folder is missing. Any other would take that for "no pins and no copies". */
  worksWithoutData?: true;
}

const [changesStore, unasked, restoresPins, worksWithoutData] = [true, true, true, true] as const;
const mayPin = { changesStore, copies: 'withoutEditor' } as const;

/** All that the editor and the command line can ask for. Results are plain data, except that of `transcriptText`. */
const operations = {
  describeStore: { run: describeStore },
  overview: { run: overview },
  recalledSessions: { run: recalledSessions },
  rows: { run: rows },
  listStore: { run: listStore },
  countRestOfProject: { run: countRestOfProject },
  listProject: { run: listProject },
  sidebarRows: { run: sidebarRows },
  trashRows: { run: trashRows },
  archiveRows: { run: archiveRows },
  storage: { run: storage },
  statusReport: { run: statusReport },
  history: { run: history },
  historyReport: { run: historyReport },
  makeSample: { run: makeSample, worksWithoutData },
  findIds: { run: findIds },
  shortIds: { run: shortIds },

  transcriptState: { run: transcriptState },
  findInTranscript: { run: findInTranscript },
  changedFile: { run: changedFile },
  transcriptPage: { run: transcripts.transcriptPage },
  transcriptOutline: { run: transcripts.transcriptOutline },
  transcriptText: { run: exporting.transcriptText },
  cursorOfTurn: { run: transcripts.cursorOfTurn },
  wholeEntry: { run: transcripts.wholeEntry },
  rawLine: { run: transcripts.rawLine },
  exportMarkdown: { run: exporting.exportMarkdown },
  exportToFolder: { run: exporting.exportToFolder },
  firstSecret: { run: exporting.firstSecret },
  brief: { run: exporting.brief },
  prepareResume: { run: prepareResume },
  isDeleted: { run: transcripts.isDeleted },
  prepareSearch: { run: prepareSearch },
  search: { run: search },
  goneAmong: { run: goneAmong },

  pin: { run: pin, changesStore, copies: 'always', byOwner: byOwner.pin },
  unpin: { run: unpin, changesStore, byOwner: byOwner.unpin },
  setOwnerMayDelete: { run: setOwnerMayDelete },
  setKeepEverything: { run: setKeepEverything, changesStore },
  copyIfKept: { run: copyIfKept },
  copySessions: { run: copySessions, changesStore },
  restoreArchived: { run: restoreArchived, ...mayPin },
  forgetEarlierCopies: { run: forgetEarlierCopies },
  verify: { run: verify },
  checkLogs: { run: checkLogs },
  lostStores: { run: lostStores },
  goneStores: { run: goneStores },
  movedTo: { run: movedTo },
  claimLimits: { run: claimLimits },
  relink: { run: relink, changesStore },
  startAfresh: { run: startAfresh },
  giveUpDataFolder: { run: giveUpDataFolder, worksWithoutData },
  declineRelink: { run: declineRelink },
  findRenaming: { run: findRenaming },
  noteRenamingAsked: { run: noteRenamingAsked },
  previewRenaming: { run: previewRenaming },
  applyRenaming: { run: applyRenaming },
  undoRenaming: { run: undoRenaming },

  openPreview: { run: openPreview, byOwner: byOwner.openPreview },
  previewRows: { run: previewRows },
  previewPlan: { run: previewPlan },
  applyPreview: { run: applyPreview, changesStore, restoresPins },
  closePreview: { run: closePreview },
  previewLoss: { run: previewLoss },
  undo: { run: undo, ...mayPin },
  restoreFromTrash: { run: restoreNamed, ...mayPin },
  previewForgetting: { run: previewForgetting },
  forget: { run: forget, changesStore, restoresPins },
  erasingCommands: { run: erasingCommands },
  previewLeaving: { run: previewLeaving },
  leave: { run: leave, changesStore },

  answer: { run: answer },
  approvePreview: { run: approvePreview, changesStore },
  previewSweep: { run: previewSweep },
  upkeep: { run: upkeep, changesStore, unasked },
  configure: { run: configure },

  timerStatus: { run: timerStatus, worksWithoutData },
  previewTimer: { run: previewTimer },
  setTimer: { run: setTimer, worksWithoutData },
  noteTimerRun: { run: noteTimerRun },
  installCommandLine: { run: installCommandLine },

  dueNotice: { run: dueNotice },
  claimNotice: { run: claimNotice },
  answerNotice: { run: answerNotice },
  spaceOn: { run: spaceOn },
  previewOffer: { run: previewOffer },
  takeIndex: { run: takeIndex },
  takeOffer: { run: takeOffer, changesStore, restoresPins },

  machineState: { run: machineState, worksWithoutData },
  check: { run: check, worksWithoutData },
  checkAfterRun: { run: checkAfterRun, worksWithoutData },
  acceptProblems: { run: acceptProblems },
  previewSetup: { run: previewSetup },
  setUp: { run: setUp },

  recallMachine: { run: recallMachine },
  measureMachine: { run: measureMachine },
  storesOfProject: { run: storesOfProject },
  storesToServe: { run: storesToServe },
  findProjects: { run: findProjects },
  findAgain: { run: findAgain },
  leaveAlone: { run: leaveAlone },
  dropFromList: { run: dropFromList },
  answerForMachine: { run: answerForMachine },
  copyAllStores: { run: copyAllStores },
  mirrorStatus: { run: mirrorStatus },
  setMirror: { run: setMirror },
  mirrorAll: { run: mirrorAll },
  importFolder: { run: importFolder },
  restoreAll: { run: restoreAll },

  reindex: { run: reindex, ...mayPin, restoresPins, byOwner: byOwner.reindex },
  markCompleted: { run: markCompleted, ...mayPin, restoresPins },
  previewCompaction: { run: previewCompaction, byOwner: byOwner.previewCompaction },
  compact: { run: compact, changesStore },

  backfill: { run: backfill },
  ownersBackfill: { run: ownersBackfill },
  storeForFiles: { run: storeForFiles },
  lostSources: { run: lostSources },
  rollBack: { run: rollBack },
  stagedMemories: { run: stagedMemories },
  unremembered: { run: unremembered },
  remember: { run: remember, changesStore },
  rememberInProject: { run: rememberInProject },
} satisfies Record<string, Description>;

export type Operation = keyof typeof operations;
type Described<K extends Operation> = (typeof operations)[K];
/** An operation that spans stores needs none named. */
export type TargetOf<K extends Operation> = Parameters<Described<K>['run']>[0] extends Context ? Target : Caller;
export type RequestOf<K extends Operation> = Parameters<Described<K>['run']>[1];
export type ResultOf<K extends Operation> = Awaited<ReturnType<Described<K>['run']>> &
  (Described<K> extends { copies: string } ? { copies?: Report } : unknown) &
  (Described<K> extends { byOwner: Run } ? { handover?: Handing } : unknown);

/** The editor's worker and the command line run every operation through this. */
export async function perform<K extends Operation>(
  name: K,
  target: TargetOf<K>,
  request: RequestOf<K>,
  { job }: { job: Job },
): Promise<ResultOf<K>> {
  await loadSqlJs();
  const operation: Description = operations[name];
  const before = openHome(target, job);
  const home = (await leavePackagedEditor(before)) ? openHome(target, job) : before;
  const missing = operation.worksWithoutData ? null : missingDataFolder(home.dataFolder);
  if (missing) throw missing;
  try {
    const result = 'store' in target ? runInStore(operation, target, request, job) : call(operation.run, home, request);
    return (await result) as ResultOf<K>;
  } finally {
    noteDataFolder(home);
  }
}

const call = (run: Run, context: HomeContext, request: unknown): unknown => run(context as never, request as never);

async function runInStore(operation: Description, target: Target, request: unknown, job: Job): Promise<unknown> {
  const context = openContext(target, job);
  if (operation.changesStore) assertWritable(context);
  if (context.store.handover && operation.byOwner) return call(operation.byOwner, context, request);
  if (operation.restoresPins && context.records.pins().size > 0) await surveyAndRestorePins(context);
  const result = await call(operation.run, context, request);
  if (operation.changesStore && !operation.unasked) await markStore(context);
  const copiesNow = operation.copies === 'always' || (operation.copies && target.frontEnd === 'cli');
  if (copiesNow) Object.assign(result as object, { copies: await copyPinned(context) });
  return result;
}
