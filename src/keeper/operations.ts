import { answerNotice, claimNotice, dueNotice } from './advisor';
import { answer } from './answers';
import { deleteArchived } from './archive/deleting';
import { lostStores } from './archive/listing';
import { restoreArchived, restoreCompanions } from './archive/restoring';
import { refreshCopies, setKeepEverything } from './archive/upkeep';
import { backfill, lostSources, rollBack } from './backfill';
import { remember, stagedMemories, unremembered } from './backfill/memories';
import { archiveRows, overview, rows, sidebarRows, trashRows } from './browse';
import { compact, previewCompaction } from './compaction';
import type { Caller, Context, Target } from './context';
import { forget } from './forgetting';
import { handOver } from './handover';
import { storesOnVolume } from './known-stores';
import { leave, previewLeaving } from './leaving';
import { lossOf } from './losses';
import { configure } from './own-settings';
import { pin, setOwnerMayDelete, unpin } from './pins';
import { applyPreview, approvePreview, closePreview, openPreview, previewRows } from './previews';
import { deleteIndex, reclaimable } from './reclaimable';
import { markCompleted, reindex } from './repairs';
import { historyReport } from './reports';
import { makeSample } from './sample';
import { prepareSearch, search } from './search';
import { storage } from './storage';
import { scheduledSweep } from './sweep';
import { cursorOfTurn, exportMarkdown, rawLine, resumeCommand, transcriptOutline, transcriptPage } from './transcripts';
import { emptyTrash, restoreFromTrash } from './trash';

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
