import { answerNotice, claimNotice, dueNotice } from './low-disk/advisor';
import { answer } from './auto-prune/approval';
import { deleteArchived } from './archive/deleting';
import { lostStores } from './archive/listing';
import { restoreArchived, restoreCompanions } from './archive/restoring';
import { refreshCopies, setKeepEverything } from './archive/upkeep';
import { backfill, lostSources, rollBack } from './backfill';
import { remember, stagedMemories, unremembered } from './backfill/memories';
import { archiveRows, overview, rows, sidebarRows, trashRows } from './views/browse';
import { compact, previewCompaction } from './maintenance/compaction';
import type { Caller, Context, Target } from './context';
import { forget } from './removal/forget';
import { handOver } from './maintenance/owner-commands';
import { storesOnVolume } from './records/known-stores';
import { leave, previewLeaving } from './removal/stop-managing';
import { lossOf } from './removal/losses';
import { configure } from './auto-prune/agent-settings';
import { pin, setOwnerMayDelete, unpin } from './pins/pins';
import { applyPreview, approvePreview, closePreview, openPreview, previewRows } from './removal/previews';
import { deleteIndex, reclaimable } from './low-disk/reclaimable';
import { markCompleted, reindex } from './maintenance/repairs';
import { historyReport } from './views/reports';
import { makeSample } from './views/sample';
import { prepareSearch, search } from './search';
import { storage } from './views/storage';
import { scheduledSweep } from './auto-prune/sweep';
import {
  cursorOfTurn,
  exportMarkdown,
  rawLine,
  resumeCommand,
  transcriptOutline,
  transcriptPage,
} from './views/transcripts';
import { emptyTrash, restoreFromTrash } from './removal/trash';

/** What the worker serves. Each takes a context and at most one request, and request and result are plain data. */
export const operations = {
  overview,
  rows,
  sidebarRows,
  lossOf,
  trashRows,
  historyReport,
  openPreview,
  previewRows,
  applyPreview,
  approvePreview,
  closePreview,
  restoreFromTrash,
  emptyTrash,
  pin,
  unpin,
  setOwnerMayDelete,
  reindex,
  markCompleted,
  previewCompaction,
  compact,
  handOver,
  configure,
  dueNotice,
  claimNotice,
  answerNotice,
  answer,
  scheduledSweep,
  reclaimable,
  deleteIndex,
  storesOnVolume,
  transcriptPage,
  transcriptOutline,
  cursorOfTurn,
  rawLine,
  exportMarkdown,
  resumeCommand,
  prepareSearch,
  search,
  archiveRows,
  lostStores,
  refreshCopies,
  setKeepEverything,
  restoreArchived,
  restoreCompanions,
  deleteArchived,
  forget,
  backfill,
  lostSources,
  rollBack,
  stagedMemories,
  unremembered,
  remember,
  storage,
  makeSample,
  previewLeaving,
  leave,
};

export type Operation = keyof typeof operations;
type Inputs<K extends Operation> = Parameters<(typeof operations)[K]>;
/** An operation that spans stores needs none named. */
export type TargetOf<K extends Operation> = Inputs<K>[0] extends Context ? Target : Caller;
export type RequestOf<K extends Operation> = Inputs<K>[1];
export type ResultOf<K extends Operation> = Awaited<ReturnType<(typeof operations)[K]>>;
