import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import type { SessionKind } from '../../core/items';
import type { Part } from '../../stores/abilities';
import type { Store, StoreRef } from '../../stores/store';
import type { Context } from './context';

/** A store's abilities as plain data, so that a front end can offer only what applies. */
export interface Features {
  sessionKind: SessionKind;
  reads: boolean;
  locksSessions: boolean;
  removes: boolean;
  pins: boolean;
  /** Sessions can be copied to the archive. */
  archives: boolean;
  /** A copy can be put back, so a session may also be moved to the archive. Otherwise copies are for reading. */
  restores: boolean;
  resumes: boolean;
  /** Pins are files that the agent can see, so they can save work that it would delete. */
  marksPins: boolean;
  /** Work that the agent would delete can be saved, by such a pin or by a copy. */
  savesAtRisk: boolean;
  spansProjects: boolean;
  /** Set where the agent deletes by the age of its files, which a restore therefore renews. */
  retentionHint: NonNullable<Store['retentionHint']> | null;
  /** The agent's own database keeps the text of what we remove, until its own command erases that. */
  keepsSecondCopy: boolean;
  reindexes: boolean;
  completes: boolean;
  cleans: boolean;
  trims: boolean;
  compacts: boolean;
  /** The agent prunes by itself, and holds the auto-prune answer in its own settings. */
  prunesItself: boolean;
  /** The agent has a backfill of its own, which we can hand over. */
  backfillsItself: boolean;
  isDatabase: boolean;
  parts: readonly Part[];
  configures: boolean;
  remembers: boolean;
  /** The file that holds the store's limits, if they are not in our settings. */
  settingsFile: string | null;
}

export const featuresOf = (store: Store): Features => ({
  sessionKind: store.sessionKind ?? 'session',
  reads: store.transcripts !== undefined,
  locksSessions: store.locksSessions ?? false,
  removes: store.remove !== undefined,
  pins: (store.remove ?? store.handover?.pin) !== undefined,
  archives: store.archiving !== undefined,
  restores: store.archiving?.receive !== undefined,
  resumes: store.transcripts?.resumeCommand !== undefined,
  marksPins: store.pinMarkers !== undefined,
  savesAtRisk: (store.pinMarkers ?? store.retentionHint) !== undefined || store.lacksPins === true,
  spansProjects: store.spansProjects ?? false,
  retentionHint: store.retentionHint ?? null,
  keepsSecondCopy: store.erasing !== undefined,
  reindexes: (store.repairs ?? store.handover) !== undefined,
  completes: store.repairs?.complete !== undefined,
  cleans: store.leftovers !== undefined,
  trims: store.trim !== undefined,
  compacts: (store.compacting ?? store.handover?.compact) !== undefined,
  prunesItself: store.ownAutoPrune !== undefined,
  backfillsItself: store.handover?.backfill !== undefined,
  isDatabase: store.needsCompacting ?? false,
  parts: store.parts ?? [],
  remembers: store.rulesFile !== undefined,
  configures: store.ownSettings?.fields !== undefined,
  settingsFile: store.ownSettings?.file ?? null,
});

/** Throws if the limits that the caller gave do not suit this kind of store. */
export function describeStore({ store, target }: Context): { owner: string; features: Features } {
  store.parsePolicy(target.limits);
  return { owner: store.owner, features: featuresOf(store) };
}

/** `done` completes "cannot be …". */
export const unsupported = ({ owner }: Pick<Store, 'owner'>, done: string): KeeperError =>
  new KeeperError('unsupported', t`The history of ${owner} cannot be ${done} by Session Keeper.`);

export const onlyByOwner = ({ owner }: Store): KeeperError =>
  new KeeperError('handed-over', t`Session Keeper never writes to this store. Only ${owner} may change it.`);

/** An agent is named by the beginning of its name or of its kind. Without a name, any will do. */
export function isAgent({ ref, owner = '' }: { ref: Pick<StoreRef, 'kind'>; owner?: string }, given = ''): boolean {
  const plain = (text: string): string => text.toLowerCase().replace(/[\s-]/g, '');
  return [ref.kind, owner].some((name) => plain(name).startsWith(plain(given)));
}
