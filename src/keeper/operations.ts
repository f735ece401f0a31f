import type { Job, Report } from '../core/job';
import { deleteArchived } from './archive/deleting';
import { lostStores } from './archive/listing';
import { restoreArchived } from './archive/restoring';
import { copyIfKept, copyPinned, refreshCopies, setKeepEverything } from './archive/upkeep';
import { recalledSessions } from './archive/saving';
import { verify } from './archive/verifying';
import { configure } from './auto-prune/agent-settings';
import { answer } from './auto-prune/approval';
import { previewSweep, scheduledSweep, sweep, sweepAmongAll } from './auto-prune/sweep';
import { backfill, lostSources, rollBack } from './backfill';
import { remember, stagedMemories, unremembered } from './backfill/memories';
import { storeForFiles } from './backfill/named-files';
import { openContext, openHome, type Caller, type Context, type HomeContext, type Target } from './context';
import { describeStore } from './features';
import { declineRelink, markStore, relink } from './identity/relink';
import { findArchived, findTranscript, shortIds, wholeIds } from './ids/resolve';
import { assertWritable } from './locking';
import { answerNotice, claimNotice, dueNotice } from './low-disk/advisor';
import { spaceOn, takeIndex, takeOffer } from './low-disk/space';
import { findAgain, findProjects } from './machine/finding';
import { answerForMachine, copyOtherStores } from './machine/keeping';
import { dropFromList, storesToServe } from './machine/listing';
import { measureMachine, recallMachine } from './machine/sizes';
import { compact, previewCompaction } from './maintenance/compaction';
import { byOwner, erasingCommands, ownersBackfill, type Handing } from './maintenance/owner-commands';
import { markCompleted, reindex } from './maintenance/repairs';
import { surveyAndRestorePins } from './pins/markers';
import { pin, setOwnerMayDelete, unpin } from './pins/pins';
import { goneStores, movedTo } from './records/known-stores';
import { forget, previewForgetting } from './removal/forget';
import { lossOf } from './removal/losses';
import { applyPreview, approvePreview, closePreview, openPreview, previewPlan, previewRows } from './removal/previews';
import { leave, previewLeaving } from './removal/stop-managing';
import { emptyTrash } from './removal/trash';
import { restoreNamed, undo } from './removal/undo';
import { prepareResume } from './resuming';
import { search } from './search';
import { prepareSearch } from './search/preparing';
import { installCommandLine, noteTimerRun, previewTimer, setTimer, timerStatus } from './timer';
import { archiveRows, rows, sidebarRows, trashRows } from './views/browse';
import { overview } from './views/overview';
import { changedFile } from './views/changed-files';
import { history, historyReport, statusReport } from './views/reports';
import { makeSample } from './views/sample';
import { storage } from './views/storage';
import { findInTranscript } from './views/transcript-find';
import { transcriptState } from './views/transcript-state';
import * as exporting from './views/exporting';
import * as transcripts from './views/transcripts';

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
  /** The caller gets the result before our own records are updated. */
  answersFirst?: true;
  /** Replaces `run` if only the agent may change the store. The result may hold little besides `handover`. */
  byOwner?: Run;
}

const [changesStore, unasked, restoresPins] = [true, true, true] as const;
const mayPin = { changesStore, copies: 'withoutEditor' } as const;

/** All that the editor and the command line can ask for. Results are plain data, except that of `transcriptText`. */
const operations = {
  describeStore: { run: describeStore },
  overview: { run: overview, answersFirst: true },
  recalledSessions: { run: recalledSessions },
  rows: { run: rows },
  sidebarRows: { run: sidebarRows },
  trashRows: { run: trashRows },
  archiveRows: { run: archiveRows },
  storage: { run: storage },
  statusReport: { run: statusReport },
  history: { run: history },
  historyReport: { run: historyReport },
  makeSample: { run: makeSample },
  wholeIds: { run: wholeIds },
  shortIds: { run: shortIds },
  findArchived: { run: findArchived },
  findTranscript: { run: findTranscript },

  transcriptState: { run: transcriptState },
  findInTranscript: { run: findInTranscript },
  changedFile: { run: changedFile },
  transcriptPage: { run: transcripts.transcriptPage },
  transcriptOutline: { run: transcripts.transcriptOutline },
  transcriptText: { run: exporting.transcriptText },
  cursorOfTurn: { run: transcripts.cursorOfTurn },
  rawLine: { run: transcripts.rawLine },
  exportMarkdown: { run: exporting.exportMarkdown },
  firstSecret: { run: exporting.firstSecret },
  brief: { run: exporting.brief },
  prepareResume: { run: prepareResume },
  isDeleted: { run: transcripts.isDeleted },
  prepareSearch: { run: prepareSearch },
  search: { run: search },

  pin: { run: pin, changesStore, copies: 'always', byOwner: byOwner.pin },
  unpin: { run: unpin, changesStore, byOwner: byOwner.unpin },
  setOwnerMayDelete: { run: setOwnerMayDelete },
  setKeepEverything: { run: setKeepEverything, changesStore },
  copyIfKept: { run: copyIfKept },
  refreshCopies: { run: refreshCopies, changesStore, unasked },
  restoreArchived: { run: restoreArchived, ...mayPin },
  deleteArchived: { run: deleteArchived, changesStore },
  verify: { run: verify },
  lostStores: { run: lostStores },
  goneStores: { run: goneStores },
  movedTo: { run: movedTo },
  relink: { run: relink, changesStore },
  declineRelink: { run: declineRelink },

  openPreview: { run: openPreview, byOwner: byOwner.openPreview },
  previewRows: { run: previewRows },
  previewPlan: { run: previewPlan },
  applyPreview: { run: applyPreview, changesStore, restoresPins },
  closePreview: { run: closePreview },
  lossOf: { run: lossOf },
  undo: { run: undo, ...mayPin },
  restoreFromTrash: { run: restoreNamed, ...mayPin },
  emptyTrash: { run: emptyTrash, changesStore },
  previewForgetting: { run: previewForgetting },
  forget: { run: forget, changesStore, restoresPins },
  erasingCommands: { run: erasingCommands },
  previewLeaving: { run: previewLeaving },
  leave: { run: leave, changesStore },

  answer: { run: answer },
  approvePreview: { run: approvePreview, changesStore },
  previewSweep: { run: previewSweep },
  sweep: { run: sweep, changesStore },
  sweepAmongAll: { run: sweepAmongAll, changesStore, unasked },
  scheduledSweep: { run: scheduledSweep, changesStore, unasked },
  configure: { run: configure },

  timerStatus: { run: timerStatus },
  previewTimer: { run: previewTimer },
  setTimer: { run: setTimer },
  noteTimerRun: { run: noteTimerRun },
  installCommandLine: { run: installCommandLine },

  dueNotice: { run: dueNotice },
  claimNotice: { run: claimNotice },
  answerNotice: { run: answerNotice },
  spaceOn: { run: spaceOn },
  takeIndex: { run: takeIndex },
  takeOffer: { run: takeOffer, changesStore, restoresPins },

  recallMachine: { run: recallMachine },
  measureMachine: { run: measureMachine },
  storesToServe: { run: storesToServe },
  findProjects: { run: findProjects },
  findAgain: { run: findAgain },
  dropFromList: { run: dropFromList },
  answerForMachine: { run: answerForMachine },
  copyOtherStores: { run: copyOtherStores },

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
  { job, afterAnswer }: { job: Job } & Pick<HomeContext, 'afterAnswer'>,
): Promise<ResultOf<K>> {
  const operation: Description = operations[name];
  const call = async (run: Run, context: HomeContext) => (await run(context as never, request as never)) as ResultOf<K>;
  const addressed: Target | Caller = target;
  if (!('store' in addressed)) return call(operation.run, openHome(addressed, job));

  const context = { ...openContext(addressed, job), afterAnswer: operation.answersFirst && afterAnswer };
  if (operation.changesStore) assertWritable(context);
  if (context.store.handover && operation.byOwner) return call(operation.byOwner, context);
  if (operation.restoresPins && context.records.pins().size > 0) await surveyAndRestorePins(context);
  const result = await call(operation.run, context);
  if (operation.changesStore && !operation.unasked) await markStore(context);
  const copiesNow = operation.copies === 'always' || (operation.copies && addressed.frontEnd === 'cli');
  if (copiesNow) Object.assign(result as object, { copies: await copyPinned(context) });
  return result;
}
