import { t } from '@vscode/l10n';
import { errorSentence, isCancelled } from '../core/errors';
import { sessionOrder, type SortOrder } from '../core/groups';
import { formatSize } from '../core/sizes';
import { formatAge, stateWord, titleWithKin } from '../core/wording/words';
import type { Page, PageRequest } from '../keeper/library/pages';
import type { Row } from '../keeper/library/rows';
import type { SessionFilter } from '../keeper/views/browse';
import type { Overview } from '../keeper/views/overview';
import type { CallOptions } from '../worker/client';
import { isElsewhere, originOf } from './stores/origin';
import type { StoreModel } from './stores/store-model';
import type { WorkspaceStores } from './stores/workspace-stores';
import type { Subject } from './subjects';
import type { Messages } from './ui/messages';
import { pickByName, type Exit } from './ui/name-pick';
import { iconButton } from './ui/picks';
import { facts } from './ui/plain-text';
import { withProgress } from './ui/progress';

/** What a command lets the user choose from, if it was run on no session. */
export interface SessionPick {
  title: string;
  sessions?: SessionFilter;
  archive?: 'restorable' | 'deletable';
  trash?: true;
  single?: true;
  /** The command also acts on rows that are no sessions. */
  takesAnyRow?: true;
  /** It offers those of every known store, after this project's. */
  reachesAll?: true;
  exits?: Exit[];
}

/** By command. It is a function, since titles can be translated only once activation has begun. */
export function sessionPicks(): Record<string, SessionPick> {
  const toRead = (title: string): SessionPick => ({ title, sessions: 'all', archive: 'restorable', single: true });
  return {
    trim: { title: t`Trim Session`, sessions: 'removable', single: true },
    open: toRead(t`Open Transcript`),
    exportMarkdown: { title: t`Export as Markdown`, sessions: 'all', archive: 'restorable' },
    copyAsContext: toRead(t`Copy as Context`),
    resume: toRead(t`Resume in Terminal`),
    archive: { title: t`Archive Sessions`, sessions: 'removable' },
    restoreArchived: { title: t`Restore from Archive`, archive: 'restorable', reachesAll: true },
    deleteArchived: { title: t`Delete from Archive`, archive: 'deletable' },
    forget: { title: t`Forget Sessions`, sessions: 'forgettable' },
    delete: { title: t`Delete Sessions`, sessions: 'removable' },
    restore: {
      title: t`Restore`,
      trash: true,
      archive: 'restorable',
      reachesAll: true,
      exits: [
        { ...iconButton('history', t`Restore All…`), command: 'restoreAll' },
        { ...iconButton('folder-opened', t`Restore from a Folder…`), command: 'restoreFromFolder' },
      ],
    },
    deleteFromTrash: { title: t`Delete from Trash`, trash: true },
    pin: { title: t`Pin Sessions`, sessions: 'all' },
    pinWithReason: { title: t`Pin Sessions`, sessions: 'all' },
    unpin: { title: t`Unpin Sessions`, sessions: 'pinned' },
    markCompleted: { title: t`Mark as Completed`, sessions: 'abandoned' },
    reveal: { title: t`Reveal in Explorer`, sessions: 'all', single: true, takesAnyRow: true },
    copyId: { title: t`Copy Id`, sessions: 'all' },
  };
}

interface Services {
  stores: WorkspaceStores;
  messages: Messages;
  tree: { order: SortOrder };
}

type Listed = Pick<Row, 'id' | 'path' | 'updatedAt' | 'bytes'> & { project?: string | null };
type Entry = Listed & { label: string; description: string; isElsewhere: boolean; subject: Subject };

/** Whether the command can act on this, so that nothing need be picked. */
export const suits = ({ sessions, archive, trash }: SessionPick, { id, generation, batch }: Subject): boolean =>
  id !== undefined && Boolean(sessions ?? ((archive && generation) || (trash && batch)));

export const describeCopy = ({ inStore }: { inStore: boolean }): string =>
  inStore ? t`also in the store` : t`only in the archive`;

function whenEmpty({ sessions, archive, trash }: SessionPick, overviews: Overview[]): string {
  if (sessions && overviews.every((overview) => overview.sessions.count === 0)) return t`There are no sessions.`;
  if (sessions)
    return {
      all: t`There are no sessions.`,
      pinned: t`No session is pinned.`,
      removable: t`No session can be removed: each is pinned, in use or unreadable.`,
      forgettable: t`No session can be forgotten: each is pinned, in use or unreadable.`,
      abandoned: t`No session is abandoned.`,
    }[sessions];
  if (trash) return archive ? t`There is nothing to restore from the trash or the archive.` : t`The trash is empty.`;
  return archive === 'restorable'
    ? t`There is nothing to restore: the archive has no session that the store lacks.`
    : t`The archive has no copy that can be deleted. Those of pinned and kept sessions stay.`;
}

async function entriesOf(
  { stores, tree }: Services,
  store: StoreModel,
  { sessions: filter, archive: only, trash }: SessionPick,
  page: PageRequest,
  options: CallOptions,
): Promise<Page<Entry>> {
  const [stored, trashed, archived] = await Promise.all([
    filter && store.call('rows', { ...page, source: { filter }, order: tree.order }, options),
    trash && store.call('trashRows', page, options),
    only && store.call('archiveRows', { ...page, only }, options),
  ]);
  const entry = (row: Listed & Parameters<typeof titleWithKin>[0], state: string, more?: Partial<Subject>): Entry => {
    const age = row.updatedAt !== null && formatAge(row.updatedAt, Date.now());
    return {
      ...row,
      label: titleWithKin(row),
      description: facts(originOf(stores, store, row.project), age, formatSize(row.bytes), state),
      isElsewhere: isElsewhere(stores, store, row.project),
      subject: { root: store.ref.root, id: row.id, row: { path: row.path }, ...more },
    };
  };
  // A session whose copy is the same as what lies in the trash is offered once.
  const twins = new Set(trashed?.rows.flatMap(({ id, kept }) => (kept ? id : [])));
  const rows = [
    ...(stored?.rows ?? []).map((row) => entry(row, facts(stateWord(row), row.pin && t`pinned`))),
    ...(trashed?.rows ?? []).map((row) => ({
      ...entry({ ...row, updatedAt: null, project: undefined }, t`in the trash`, { batch: row.batch }),
      updatedAt: row.removedAt,
    })),
    ...(archived?.rows ?? [])
      .filter(({ id, isFullest }) => !(isFullest && twins.has(id)))
      .map((row) => entry(row, describeCopy(row), { generation: row.generation })),
  ];
  return { rows, total: (stored?.total ?? 0) + (trashed?.total ?? 0) + (archived?.total ?? 0) };
}

/** Nothing watches an archive, or another project's store, so those are read anew. One that fails hides no other. */
async function readAll(
  { stores, messages }: Services,
  pick: SessionPick,
  among: readonly StoreModel[],
  { signal, onProgress }: CallOptions,
) {
  const read = new Map<StoreModel, Overview>();
  for (const [position, store] of among.entries()) {
    onProgress?.(position, among.length);
    try {
      const current = pick.sessions && stores.here.includes(store) ? store.overview : undefined;
      read.set(store, current ?? (await store.call('overview', {}, { signal })));
    } catch (error) {
      if (isCancelled(error) || among.length === 1) throw error;
      messages.warn(t`The sessions of ${store.ref.name} are not listed. ${errorSentence(error)}`);
    }
  }
  return read;
}

/** One list of the sessions of these stores, as far as they pass `applies`. */
export async function pickSessions(
  services: Services,
  pick: SessionPick,
  among: readonly StoreModel[],
  applies: (overview: Overview) => boolean,
): Promise<Subject[]> {
  const read = await withProgress(t`Listing sessions`, (options) => readAll(services, pick, among, options));
  const able = [...read].flatMap(([store, overview]) => (applies(overview) ? store : []));
  const inOrder = sessionOrder(services.tree.order);
  const picked = await pickByName<Entry>({
    title: pick.title,
    single: pick.single,
    exits: pick.exits,
    whenEmpty: whenEmpty(pick, [...read.values()]),
    async load(page, options) {
      const pages = await Promise.all(able.map((store) => entriesOf(services, store, pick, page, options)));
      const words = page.text?.toLowerCase().match(/\S+/g) ?? [];
      // Enter takes the first row, so a match in the title comes before one in the id or the project.
      const rank = ({ label, isElsewhere }: Entry): number =>
        (words.every((word) => label.toLowerCase().includes(word)) ? 0 : 2) + Number(isElsewhere);
      const rows = pages.flatMap((each) => each.rows).sort((a, b) => rank(a) - rank(b) || inOrder(a, b));
      return { rows: rows.slice(0, page.limit), total: pages.reduce((sum, { total }) => sum + total, 0) };
    },
  });
  return picked.map(({ subject }) => subject);
}
