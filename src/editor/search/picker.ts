import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { splitFilters } from '../../core/search-filters';
import { describeNoStore } from '../../core/wording/search';
import { formatCount } from '../../core/wording/words';
import type { Found } from '../../keeper/search';
import { isSharedHome } from '../../stores/agents';
import type { Services } from '../invocation';
import { trySample } from '../stores/add-and-remove';
import { answerOf, plainRow } from '../ui/picks';
import { keyOf } from './result-items';
import {
  filterRows,
  hitRow,
  moreRow,
  passedOverRow,
  quoted,
  sampleRow,
  unknownFilterRow,
  warningRow,
  type Row,
} from './rows';
import { find, prepare } from './searching';

const HITS = 20;

/** The box in which a search is typed. It lists the best hits meanwhile. */
class SearchPicker {
  readonly pick = vscode.window.createQuickPick<Row>();
  private readonly closed = new AbortController();
  private querying = new AbortController();
  private warnings: Row[] = [];
  private shown = { typed: '', rows: '' };

  constructor(
    private readonly services: Services,
    typed: string,
  ) {
    // The order is our ranking. The editor would otherwise sort by its own match on the label.
    Object.assign(this.pick, {
      title: t`Search Sessions`,
      value: typed,
      placeholder: t`Words from a prompt, reply, command, path or output, or "a phrase"`,
      matchOnDetail: true,
      sortByLabel: false,
    });
  }

  choose(): Promise<Row> {
    const { pick } = this;
    const { stores, messages } = this.services;
    const following = stores.onDidChange(() => pick.busy || this.prepare(true).catch(messages.error));
    const query = (): void => void this.query().catch(messages.error);
    return answerOf<Row>(pick, (resolve) => {
      pick.onDidChangeValue(query);
      pick.onDidAccept(() => {
        const [row] = pick.selectedItems;
        if (row?.hit ?? row?.action) resolve(row);
        if (row?.filter === undefined) return;
        Object.assign(pick, { value: row.filter, valueSelection: [row.filter.length, row.filter.length] });
        query();
      });
      this.prepare(false).catch(messages.error);
      query();
    }).finally(() => {
      this.closed.abort();
      following.dispose();
    });
  }

  private async query(): Promise<void> {
    const { pick, services } = this;
    const typed = pick.value;
    this.querying.abort();
    const signal = AbortSignal.any([(this.querying = new AbortController()).signal, this.closed.signal]);
    const found = await find(services, typed, { limit: HITS }, signal);
    if (signal.aborted) return;
    const rows = this.rowsFor(typed, found).map((row) => plainRow({ ...row, alwaysShow: true }));
    const [before, highlighted] = [this.shown, pick.activeItems[0]?.hit];
    this.shown = { typed, rows: JSON.stringify(rows) };
    // Setting the same rows again would reset the highlighted one.
    if (before.typed === typed && before.rows === this.shown.rows) return;
    pick.items = rows;
    const active =
      before.typed === typed && highlighted && rows.find(({ hit }) => hit && keyOf(hit) === keyOf(highlighted));
    if (active) pick.activeItems = [active];
  }

  private rowsFor(typed: string, { hits, hasMore, hasNoStore }: Found): Row[] {
    const { all } = this.services.stores;
    const sample = all.length === 0 ? [sampleRow()] : [];
    const project = all.find(({ ref }) => !isSharedHome(ref))?.ref.name;
    if (typed.trim() === '') return [...sample, ...filterRows(project ?? vscode.workspace.workspaceFolders?.[0]?.name)];
    const { filters, unknownFilters } = splitFilters(typed);
    const notes = [...unknownFilters.map(unknownFilterRow), ...this.warnings];
    if (hits.length > 0) return [...hits.map(hitRow), ...(hasMore ? [moreRow()] : []), ...notes];
    const isExplained = this.pick.busy || (unknownFilters.length > 0 && !hasNoStore);
    const verdict = hasNoStore ? warningRow(describeNoStore(filters)) : { label: t`No session matches` };
    return [...(isExplained ? [] : [verdict]), ...notes, ...sample];
  }

  private async prepare(onlyFirst: boolean): Promise<void> {
    const { pick, services } = this;
    const title = t`Search Sessions`;
    const onProgress = (done: number, total: number): void => {
      if (total > 1) pick.title = t`${title}: indexing ${formatCount(done)} of ${formatCount(total)}`;
    };
    pick.busy = !onlyFirst;
    const { problems, passedOver, whyUnsaved } = await prepare(
      services,
      { onlyFirst, signal: this.closed.signal, onProgress },
      () => this.query(),
    ).finally(() => Object.assign(pick, { busy: false, title }));
    if (!onlyFirst)
      this.warnings = [...[...problems, whyUnsaved ?? []].flat().map(warningRow), ...passedOver.map(passedOverRow)];
    await this.query();
  }
}

export async function searchSessions(services: Services, given?: string): Promise<void> {
  const { keeper, stores, results } = services;
  await stores.found;
  const picker = new SearchPicker(services, given ?? results.typed);
  // What a command has put in is typed on from, not replaced.
  if (given) Object.assign(picker.pick, { valueSelection: [given.length, given.length] });
  const { hit, action } = await keeper.client.keepAlive(() => picker.choose());
  const { value: typed, items } = picker.pick;
  const known = items.flatMap((row) => row.hit ?? []);
  if (action === 'sample') await trySample(services).then(() => searchSessions(services, typed));
  else await results.show(typed, known, hit);
}

/** From the Explorer's menu, or else for the file in the active editor. */
export async function searchChanges(services: Services, given: unknown): Promise<void> {
  const uri = given instanceof vscode.Uri ? given : vscode.window.activeTextEditor?.document.uri;
  await searchSessions(services, uri ? `changed:${quoted(uri.fsPath)} ` : 'changed:');
}
