import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import * as z from 'zod/mini';
import { cancellation, KeeperError } from '../core/errors';
import { formatSize } from '../core/sizes';
import { projectName } from '../core/wording/agents';
import { formatAge, stateWord, titleWithKin } from '../core/wording/words';
import type { Features } from '../keeper/records/features';
import type { Row, SessionFilter } from '../keeper/views/browse';
import type { Overview } from '../keeper/views/overview';
import type { KeeperClient } from '../worker/client';
import { showingOwnerCommands } from './maintenance/owner-commands';
import type { StorageView } from './overview/view';
import type { StoreModel } from './stores/store-model';
import type { WorkspaceStores } from './stores/workspace-stores';
import type { TimerWatch } from './timer/watch';
import type { TranscriptView } from './transcript/view';
import type { SessionTree } from './tree';
import type { Messages } from './ui/messages';
import { pickByName } from './ui/name-pick';
import { withoutIcons } from './ui/plain-text';

export interface Services {
  client: KeeperClient;
  stores: WorkspaceStores;
  tree: SessionTree;
  messages: Messages;
  transcripts: TranscriptView;
  storage: StorageView;
  timer: TimerWatch;
}

/** A tree node, or the same fields from a keybinding or another extension. */
const subjectSchema = z.object({
  root: z.string(),
  type: z.optional(z.string()),
  id: z.optional(z.string()),
  turn: z.optional(z.number()),
  /** Limits that a prune uses in place of the saved ones. */
  limits: z.optional(z.record(z.string(), z.unknown())),
  /** Pinning what is at risk reaches beyond this workspace. */
  inAllProjects: z.optional(z.boolean()),
  batch: z.optional(z.string()),
  generation: z.optional(z.number()),
  isEarlier: z.optional(z.boolean()),
  seen: z.optional(z.object({ archivedAt: z.nullable(z.number()), inStore: z.boolean() })),
  row: z.optional(z.object({ path: z.string() })),
});
export type Subject = z.infer<typeof subjectSchema>;

export interface Invocation extends Services {
  store: StoreModel;
  overview: Overview;
  /** The rows that it was run on. Empty from the palette. */
  subjects: Subject[];
}

export interface StoreCommand {
  run(invocation: Invocation): unknown;
  /** Whether it changes the store. A hidden command can still be invoked, so `invoke` and the keeper both check. */
  changes: boolean;
  needs?: keyof Features;
  /** The command also works on a store that is gone but has an archive. */
  servesLost?: boolean;
  /** Users run this on one row after another, so only the rows that it was run on are redrawn. */
  movesNothing?: boolean;
  /** If any stores pass this test, the picker offers only those. */
  prefers?(overview: Overview): boolean;
}

export const noHistory = (): KeeperError => new KeeperError('no-history', t`This workspace has no agent history yet.`);

/** For a change that spans stores. The keeper checks each store too. */
export function assertTrusted(): void {
  if (!vscode.workspace.isTrusted)
    throw new KeeperError('read-only', t`Nothing can be changed until you trust this workspace.`);
}

/** VS Code passes the clicked row, then the whole selection. */
function subjectsOf([clicked, selection]: unknown[]): Subject[] {
  const given: unknown[] = Array.isArray(selection) && selection.includes(clicked) ? selection : [clicked];
  return given.flatMap((each) => subjectSchema.safeParse(each).data ?? []);
}

/** Runs a command on the stores of its arguments, else on the only store, else on the one that the user picks. */
export async function invoke(services: Services, command: StoreCommand, args: unknown[]): Promise<void> {
  await services.stores.found;
  const all = subjectsOf(args);
  const roots = all.length > 0 ? new Set(all.map(({ root }) => root)) : [await pickStore(services.stores, command)];
  for (const root of roots) {
    if (!services.stores.byRoot(root)) await services.stores.others.list();
    const store = services.stores.byRoot(root);
    if (!store) throw new KeeperError('no-store', t`This workspace has no store at ${root}.`);
    if (!store.overview) await store.refresh();
    const { overview } = store;
    if (!overview) throw new KeeperError('unreadable', store.error ?? '');
    if (!applies(command, overview))
      throw new KeeperError('unsupported', t`That does not apply to the stores of ${overview.owner}.`);
    if (command.changes && overview.readOnly !== null) throw new KeeperError('read-only', overview.readOnly);
    try {
      const subjects = all.filter((subject) => subject.root === root);
      await showingOwnerCommands(services.messages, () => command.run({ ...services, store, overview, subjects }));
    } finally {
      if (command.changes) await store.refresh();
      if (command.movesNothing && all.some(({ type }) => type))
        await services.tree.redraw(all.flatMap(({ id }) => id ?? []));
      else if (command.changes) await services.tree.catchUp();
    }
  }
}

function applies({ needs }: StoreCommand, { features }: Overview): boolean {
  return needs === undefined || (needs === 'parts' ? features.parts.length > 0 : Boolean(features[needs]));
}

async function pickStore(stores: WorkspaceStores, command: StoreCommand): Promise<string> {
  const able = stores.all.filter(({ overview }) => !overview || applies(command, overview));
  const preferred = able.filter(({ overview }) => overview && command.prefers?.(overview));
  if (command.servesLost) await stores.others.list();
  const lost = command.servesLost ? stores.others.lost : [];
  const suitable = command.prefers ? [...preferred, ...lost] : preferred;
  const choices = ([suitable, able, lost].find(({ length }) => length > 0) ?? stores.all).map(({ ref, overview }) => ({
    label: withoutIcons(ref.name),
    description: lost.some((model) => model.ref === ref)
      ? t`archive only`
      : overview &&
        [overview.owner !== ref.name && overview.owner, formatSize(overview.storeBytes)].filter(Boolean).join(' · '),
    detail: withoutIcons(ref.root),
    root: ref.root,
  }));
  if (choices.length === 0) throw noHistory();
  const choice =
    choices.length === 1 ? choices[0] : await vscode.window.showQuickPick(choices, { placeHolder: t`Which store?` });
  if (!choice) throw cancellation();
  return choice.root;
}

/** A selection may hold rows of the trash or the archive too, which are not sessions in the store. */
export const namedSessions = ({ subjects }: Invocation): string[] =>
  subjects.flatMap(({ id, batch, generation }) =>
    id !== undefined && batch === undefined && generation === undefined ? id : [],
  );

export const lookOfSession = (row: Row) => ({
  label: titleWithKin(row),
  description: [
    row.pin && t`pinned`,
    row.project !== undefined && projectName(row.project),
    formatAge(row.updatedAt, Date.now()),
    formatSize(row.bytes),
    stateWord(row),
  ]
    .filter(Boolean)
    .join(' · '),
});

export function pickSessions({ store, tree }: Invocation, title: string, filter: SessionFilter, single = false) {
  const none: Record<SessionFilter, string> = {
    all: t`${store.ref.name} has no sessions.`,
    pinned: t`No session is pinned.`,
    removable: t`No session can be removed: each is pinned, in use or unreadable.`,
    forgettable: t`No session can be forgotten: each is pinned, in use or unreadable.`,
    abandoned: t`No session is abandoned.`,
  };
  return pickByName({
    single,
    title,
    whenEmpty: store.overview?.sessions.count === 0 ? none.all : none[filter],
    load: (page, options) => store.call('rows', { ...page, source: { filter }, order: tree.order }, options),
    look: lookOfSession,
  });
}

/** The sessions that the command was run on, else those that the user picks. */
export async function sessionIds(invocation: Invocation, title: string, filter: SessionFilter): Promise<string[]> {
  const named = namedSessions(invocation);
  if (named.length === 0 && invocation.subjects.some(({ id }) => id !== undefined))
    throw new KeeperError('missing', t`Nothing was done, because that session is no longer in the store.`);
  return named.length > 0 ? named : (await pickSessions(invocation, title, filter)).map(({ id }) => id);
}
