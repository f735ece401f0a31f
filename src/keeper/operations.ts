import { overview, rows, trashRows } from './browse';
import { pin, setOwnerMayDelete, unpin } from './pins';
import { applyPreview, closePreview, openPreview, previewRows } from './previews';
import { markCompleted, reindex } from './repairs';
import { emptyTrash, restoreFromTrash } from './trash';

/** What the worker serves. Each takes a context and one request, and both request and result are plain data. */
export const operations = {
  overview,
  rows,
  trashRows,
  openPreview,
  previewRows,
  applyPreview,
  closePreview,
  restoreFromTrash,
  emptyTrash,
  pin,
  unpin,
  setOwnerMayDelete,
  reindex,
  markCompleted,
};

export type Operation = keyof typeof operations;
export type RequestOf<K extends Operation> = Parameters<(typeof operations)[K]>[1];
export type ResultOf<K extends Operation> = Awaited<ReturnType<(typeof operations)[K]>>;
