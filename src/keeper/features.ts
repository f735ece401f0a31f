import { t } from '@vscode/l10n';
import { KeeperError } from '../core/errors';
import type { SessionKind } from '../core/items';
import type { Part } from '../stores/abilities';
import type { Store } from '../stores/store';

/** A store's abilities as plain data, by which a front end offers only what applies. */
export interface Features {
  sessionKind: SessionKind;
  reads: boolean;
  locksSessions: boolean;
  removes: boolean;
  archives: boolean;
  /** Pins are files that the owner can see. */
  marksPins: boolean;
  reindexes: boolean;
  completes: boolean;
  cleans: boolean;
  trims: boolean;
  compacts: boolean;
  /** Only the owner changes it, by commands that we word. */
  handsOver: boolean;
  isDatabase: boolean;
  parts: readonly Part[];
  configures: boolean;
  /** It has a file of project instructions for ticked memories. */
  remembers: boolean;
  /** Where its limits are, if not in our settings. */
  settingsFile: string | null;
}

export const featuresOf = (store: Store): Features => ({
  sessionKind: store.sessionKind ?? 'session',
  reads: store.transcripts !== undefined,
  locksSessions: store.locksSessions ?? false,
  removes: store.remove !== undefined,
  archives: store.archiving !== undefined,
  marksPins: store.pinMarkers !== undefined,
  reindexes: (store.repairs ?? store.handover) !== undefined,
  completes: store.repairs?.complete !== undefined,
  cleans: store.leftovers !== undefined,
  trims: store.trim !== undefined,
  compacts: (store.compacting ?? store.handover) !== undefined,
  handsOver: store.handover !== undefined,
  isDatabase: store.needsCompacting ?? false,
  parts: store.parts ?? [],
  remembers: store.rulesFile !== undefined,
  configures: store.ownSettings?.fields !== undefined,
  settingsFile: store.ownSettings?.file ?? null,
});

/** `done` completes "cannot be …". */
export const unsupported = ({ owner }: Pick<Store, 'owner'>, done: string): KeeperError =>
  new KeeperError('unsupported', t`What ${owner} stores cannot be ${done} by Session Keeper.`);

export const onlyByOwner = ({ owner }: Store): KeeperError =>
  new KeeperError('handed-over', t`Session Keeper never writes to this store. Only ${owner} may change it.`);
