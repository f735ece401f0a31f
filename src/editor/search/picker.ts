import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { splitFilters } from '../../core/search-filters';
import { oneLine } from '../../core/text';
import { formatCount } from '../../core/wording/words';
import type { Target } from '../../keeper/records/context';
import type { Found, Hit } from '../../keeper/search';
import { isSharedHome } from '../../stores/agents';
import type { Services } from '../invocation';
import { callerFromSettings } from '../settings';
import { trySample } from '../stores/add-and-remove';
import { handleFor } from '../stores/store-model';
import { filterRows, hitRow, moreRow, passedOverRow, quoted, sampleRow, warningRow, type Row } from './rows';

const HITS = 40;
/** While the index is being built, what it already has is searched this often. */
const PARTIAL_EVERY_MS = 1000;

/** The search from which a hit was last opened. The next one starts there, so that the user can go on to another hit. */
let last: { typed: string; limit: number; hit: Hit } | undefined;

const isSameHit = (a: Hit | undefined, b: Hit | undefined): boolean =>
  a?.id === b?.id && a?.turn === b?.turn && a?.generation === b?.generation;

class SearchPicker {
  readonly pick = vscode.window.createQuickPick<Row>();
  found: Found = { hits: [], hasMore: false, words: [] };
  private readonly closed = new AbortController();
  private readonly first: Target[];
  private querying = new AbortController();
  private warnings: Row[] = [];
  private shown = '';

  constructor(
    private readonly services: Services,
    private typed: string,
    public limit: number,
    /** The hit to highlight once it is listed. */
    private wanted?: Hit,
  ) {
    this.first = services.stores.all.map(({ target }) => target);
    // The order is our ranking. The editor would otherwise sort by its own match on the label.
    Object.assign(this.pick, {
      title: t`Search Sessions`,
      value: typed,
      placeholder: t`Words from a prompt, reply, command, path or output, or "a phrase"`,
      matchOnDetail: true,
      sortByLabel: false,
    });
  }

  choose(): Promise<Row | undefined> {
    const { pick } = this;
    const following = this.services.stores.onDidChange(() => pick.busy || this.attempt(this.prepare(true)));
    return new Promise<Row | undefined>((resolve) => {
      pick.onDidChangeValue(() => this.attempt(this.query()));
      pick.onDidAccept(() => {
        const [row] = pick.selectedItems;
        if (row?.hit ?? row?.action === 'sample') resolve(row);
        else if (row?.filter !== undefined)
          Object.assign(pick, { value: row.filter, valueSelection: [row.filter.length, row.filter.length] });
        else if (row?.action === 'more') [this.limit, this.wanted] = [2 * this.limit, this.found.hits.at(-1)];
        if (row?.filter ?? row?.action === 'more') this.attempt(this.query());
      });
      pick.onDidHide(() => resolve(undefined));
      pick.show();
      this.attempt(this.prepare(false));
      this.attempt(this.query());
    }).finally(() => {
      this.closed.abort();
      following.dispose();
    });
  }

  private attempt(work: Promise<void>): void {
    work.catch((error: unknown) => this.services.messages.error(error));
  }

  private async query(): Promise<void> {
    const { pick, first } = this;
    if (pick.value !== this.typed)
      Object.assign(this, { typed: pick.value, limit: HITS, wanted: undefined, shown: '' });
    const { limit } = this;
    this.querying.abort();
    const signal = AbortSignal.any([(this.querying = new AbortController()).signal, this.closed.signal]);
    const found = await this.services.client.call(
      'search',
      callerFromSettings(),
      {
        first,
        limit,
        folders: vscode.workspace.workspaceFolders?.map(({ uri }) => uri.fsPath),
        ...splitFilters(pick.value),
      },
      { signal },
    );
    if (signal.aborted) return;
    this.found = found;
    const rows = this.rowsFor(found).map((row) => ({ ...row, alwaysShow: true }));
    // Setting the same rows again would reset the highlighted one.
    const [before, highlighted] = [this.shown, pick.activeItems[0]?.hit];
    if (before === (this.shown = JSON.stringify(rows))) return;
    pick.items = rows;
    const wanted = this.wanted ?? (before === '' ? undefined : highlighted);
    const active = wanted && rows.find(({ hit }) => isSameHit(hit, wanted));
    if (active) [pick.activeItems, this.wanted] = [[active], undefined];
  }

  private rowsFor({ hits, hasMore, hasNoStore }: Found): Row[] {
    const sample = this.first.length === 0 ? [sampleRow()] : [];
    const project = this.first.find(({ store }) => !isSharedHome(store))?.store.name;
    if (this.pick.value.trim() === '')
      return [...sample, ...filterRows(project ?? vscode.workspace.workspaceFolders?.[0]?.name)];
    if (hits.length > 0) return [...hits.map(hitRow), ...(hasMore ? [moreRow()] : []), ...this.warnings];
    return [
      ...(this.pick.busy
        ? []
        : [{ label: hasNoStore ? t`No known store has that project or agent` : t`No session matches` }]),
      ...this.warnings,
      ...sample,
    ];
  }

  private async prepare(onlyFirst: boolean): Promise<void> {
    const { pick, first, services } = this;
    const title = t`Search Sessions`;
    let queriedAt = Date.now();
    const onProgress = (done: number, total: number): void => {
      if (total > 1) pick.title = t`${title}: indexing ${formatCount(done)} of ${formatCount(total)}`;
      if (Date.now() - queriedAt < PARTIAL_EVERY_MS) return;
      queriedAt = Date.now();
      this.attempt(this.query());
    };
    pick.busy = !onlyFirst;
    const options = { signal: this.closed.signal, onProgress };
    const { problems, passedOver, whyUnsaved } = await services.client
      .call('prepareSearch', callerFromSettings(), { first, onlyFirst }, options)
      .finally(() => Object.assign(pick, { busy: false, title }));
    for (const problem of [...problems, ...passedOver.map(({ message }) => message)])
      services.messages.log.warn(oneLine(problem));
    if (!onlyFirst)
      this.warnings = [...[...problems, whyUnsaved ?? []].flat().map(warningRow), ...passedOver.map(passedOverRow)];
    await this.query();
  }
}

export async function searchSessions(services: Services, given?: string): Promise<void> {
  const { client, stores, transcripts } = services;
  await stores.found;
  const start = given === undefined ? last : undefined;
  const picker = new SearchPicker(services, given ?? start?.typed ?? '', start?.limit ?? HITS, start?.hit);
  // What a command has put in is typed on from, not replaced.
  if (given) Object.assign(picker.pick, { valueSelection: [given.length, given.length] });
  const { hit, action } = (await client.keepAlive(() => picker.choose())) ?? {};
  const typed = picker.pick.value;
  picker.pick.dispose();
  last = hit ? { typed, limit: picker.limit, hit } : typed === last?.typed ? last : undefined;
  if (action === 'sample') await trySample(services).then(() => searchSessions(services, typed));
  if (hit)
    await transcripts.open(
      handleFor(client, hit.target),
      { id: hit.id, generation: hit.generation },
      { cursor: hit.cursor, words: picker.found.words },
    );
}

/** From the Explorer's menu, or else for the file in the active editor. */
export async function searchChanges(services: Services, given: unknown): Promise<void> {
  const uri = given instanceof vscode.Uri ? given : vscode.window.activeTextEditor?.document.uri;
  await searchSessions(services, uri ? `changed:${quoted(uri.fsPath)} ` : 'changed:');
}
