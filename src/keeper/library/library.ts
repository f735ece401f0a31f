import * as z from 'zod';
import { maskSecrets } from '../../core/backfill/secrets';
import { Family } from '../../core/family';
import { compareText, groupBy, indexById, isSession, type Session } from '../../core/items';
import type { TrashEntry } from '../../stores/store';
import { compiled } from '../../system/compiled';
import { copiesOf, type CopiesById } from '../archive/copies';
import type { Copy } from '../archive/copy';
import type { TableKind } from '../records/catalog';
import type { Context } from '../records/context';

/** Where one session is. */
export interface Whereabouts {
  /** Also set if only the agent's resume file is left. */
  inStore: Session | undefined;
  /** The latest first, as is `trashed`. */
  copies: readonly Copy[];
  trashed: readonly TrashEntry[];
  isPinned: boolean;
}

export type Place = 'store' | 'archive' | 'trash';
const PLACES: readonly Place[] = ['store', 'archive', 'trash'];

const titleSchema = z.object({ stamp: z.string(), title: z.string(), isFork: z.boolean() });
const TITLES: TableKind<z.infer<typeof titleSchema>> = {
  name: 'titles',
  schema: compiled(titleSchema),
  quotesOthers: true,
};

/**
 * The store, the archive, the trash and the pins, joined once for an operation. Each is listed when first needed.
 * Without `sessions` it knows only what is out of the store, which needs no scan.
 */
export class Library {
  private listedCopies: CopiesById | undefined;
  private listedTrash: Map<string, TrashEntry[]> | undefined;
  private pins: ReadonlyMap<string, unknown> | undefined;
  private readonly byId: ReadonlyMap<string, Session>;

  constructor(
    private readonly from: Pick<Context, 'store' | 'records'>,
    readonly sessions: readonly Session[] = [],
    copies?: CopiesById,
  ) {
    this.byId = indexById(sessions);
    this.listedCopies = copies;
  }

  /** Without those that have only a resume file. */
  get inFolder(): Session[] {
    return this.sessions.filter(({ isResumeOnly }) => !isResumeOnly);
  }

  get copies(): CopiesById {
    return (this.listedCopies ??= copiesOf(this.from.records));
  }

  private get trash(): Map<string, TrashEntry[]> {
    return (this.listedTrash ??= groupBy(
      this.from.store.trash
        .list()
        .filter(isSession)
        .sort((a, b) => compareText(b.batch, a.batch)),
      ({ id }) => id,
    ));
  }

  session(id: string): Session | undefined {
    return this.byId.get(id);
  }

  find(id: string): Whereabouts {
    return {
      inStore: this.byId.get(id),
      copies: this.copies.get(id) ?? [],
      trashed: this.trash.get(id) ?? [],
      isPinned: (this.pins ??= this.from.records.pinsForDisplay()).has(id),
    };
  }

  idsIn(...places: Place[]): Set<string> {
    const lists = { store: () => this.byId, archive: () => this.copies, trash: () => this.trash };
    return new Set(places.flatMap((place) => [...lists[place]().keys()]));
  }

  /** The ids that a subagent's parent could have, wherever either of them is. */
  parentsOf(id: string): string[] {
    const session = this.byId.get(id);
    const stated =
      session?.parentId ??
      this.copies.get(id)?.[0]?.label?.parentId ??
      (session ? undefined : this.kinInTrash(id)[0]?.parentId);
    return stated === undefined ? (this.from.store.archiving?.parentsOf?.(id) ?? []) : [stated];
  }

  /** The sessions that this one points into, by what these places hold of it. */
  needsOf(id: string, places: readonly Place[]): string[] {
    const sources = {
      store: () => [this.byId.get(id)],
      archive: () => (this.copies.get(id) ?? []).map(({ label }) => label),
      trash: () => this.kinInTrash(id),
    };
    return places.flatMap((place) => sources[place]().flatMap((each) => each?.needs ?? []));
  }

  /** How the sessions in these places hang together. `others` are ids that no place has any more. */
  family(places = PLACES, others: Iterable<string> = []): Family {
    return new Family(
      [...this.idsIn(...places), ...others],
      (id) => this.parentsOf(id),
      (id) => this.needsOf(id, places),
    );
  }

  /** With secrets masked. The title of a session in the store is read again only once it may have changed. */
  nameOf(id: string): { title: string; isFork: boolean } {
    const { store, records } = this.from;
    const stamp = this.byId.get(id)?.titleStamp;
    const read = () => ({ title: maskSecrets(store.titleOf(id)), isFork: store.isFork?.(id) ?? false });
    if (stamp === undefined) return read();
    const titles = records.catalog.table(TITLES);
    let known = titles.get(id);
    if (known?.stamp !== stamp) {
      titles.set(id, (known = { ...read(), stamp }));
      if (titles.rows.size > this.byId.size) titles.keepOnly((each) => this.byId.has(each));
    }
    return known;
  }

  titleOf(id: string): string {
    return this.nameOf(id).title;
  }

  private kinInTrash(id: string): { needs: string[]; parentId?: string }[] {
    const { trash } = this.from.store;
    return trash.kinOf ? (this.trash.get(id) ?? []).flatMap((entry) => trash.kinOf?.(entry) ?? []) : [];
  }
}
