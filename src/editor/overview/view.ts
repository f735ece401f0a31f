import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import * as z from 'zod/mini';
import { errorSentence } from '../../core/errors';
import { escapeHtml } from '../../core/html';
import { countsAny } from '../../core/items';
import { sentences } from '../../core/text';
import * as page from '../../core/wording/overview-page';
import { text } from '../../core/wording/page-parts';
import { changeLimits } from '../auto-prune/limits';
import { Queue } from '../queue';
import { describeOverrides, saveLimits } from '../settings';
import type { StoreModel } from '../stores/store-model';
import type { WorkspaceStores } from '../stores/workspace-stores';
import type { TimerWatch } from '../timer/watch';
import type { Messages } from '../ui/messages';
import type { Reports } from '../ui/text-documents';
import { pageHtml, webviewOptions } from '../ui/webview-page';
import { runCommand } from '../ui/workbench';
import { machineRegions } from './machine';

const messageSchema = z.object({
  action: z.optional(z.string()),
  store: z.optional(z.string()),
  reveal: z.optional(z.string()),
  free: z.optional(z.string()),
  drop: z.optional(z.string()),
  session: z.optional(z.string()),
  moves: z.optional(z.number()),
  limits: z.optional(z.record(z.string(), z.number())),
});

type Section = 'status' | 'history';

/** The Storage Overview. The page is loaded once, and then gets the regions that changed, so the focus stays put. */
export class StorageView implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private root: string | undefined;
  /** The limits on the sliders, while they differ from the saved ones. */
  private tried: { root: string | undefined; limits: Record<string, number> } | undefined;
  private readonly drawing = new Queue();
  private isLoaded = false;
  /** How many moves of a slider the page has told of. */
  private movesHeard = 0;
  private showsAll = false;
  private scrollTo: Section | undefined;
  private readonly subscription: vscode.Disposable;

  constructor(
    private readonly extensionUri: vscode.Uri,
    private readonly stores: WorkspaceStores,
    private readonly messages: Messages,
    private readonly reports: Reports,
    private readonly timer: TimerWatch,
  ) {
    this.subscription = vscode.Disposable.from(
      ...[stores, timer].map((source) => source.onDidChange(() => this.redraw())),
    );
  }

  show(root?: string, section?: Section): void {
    this.scrollTo = section;
    if (!this.panel) this.stores.others.forget({ sizes: true });
    if (root !== undefined) this.select(root);
    (this.panel ??= this.createPanel()).reveal();
    this.redraw();
  }

  dispose(): void {
    this.subscription.dispose();
    this.panel?.dispose();
  }

  private get store(): StoreModel | undefined {
    return this.stores.byRoot(this.root ?? '') ?? this.stores.shown[0];
  }

  /** Limits tried on one store never apply to another, even if the first store disappears. */
  private get trial(): Record<string, number> | undefined {
    return this.tried?.root === this.store?.ref.root ? this.tried?.limits : undefined;
  }

  private select(root: string): void {
    if (root !== this.store?.ref.root) this.tried = undefined;
    this.root = root;
  }

  private createPanel(): vscode.WebviewPanel {
    const panel = vscode.window.createWebviewPanel(
      'sessionKeeper.storage',
      t`Storage Overview`,
      vscode.ViewColumn.Active,
      webviewOptions(this.extensionUri),
    );
    const section = (heading: string, id: string): string =>
      `<section><h3>${heading}</h3><div id="${id}"></div></section>`;
    const body = `<main><h1>${t`Storage Overview`}</h1><div id="disks"></div><div id="machine"></div><h2 id="name"></h2><div id="details">
      <section><h3>${t`Limits`}</h3><div id="limits"></div><p id="overrides" class="dim"></p><p id="outcome" role="status"></p><div id="actions"></div></section>
      ${section(t`By age`, 'ages')}${section(t`The largest`, 'largest')}${section(t`By category`, 'categories')}${section(t`Status`, 'status')}${section(t`Reclaimed`, 'reclaimed')}${section(t`History`, 'history')}</div></main>`;
    panel.webview.html = pageHtml(panel.webview, this.extensionUri, 'storage', body);
    panel.webview.onDidReceiveMessage((message) =>
      this.onMessage(messageSchema.safeParse(message).data ?? {}).catch(this.messages.error),
    );
    panel.onDidChangeViewState(() => this.redraw());
    this.isLoaded = false;
    panel.onDidDispose(() => (this.panel = this.tried = undefined));
    return panel;
  }

  /** At most one redraw runs and one waits, however fast a slider moves. */
  private redraw(): void {
    if (!this.panel?.visible || !this.isLoaded) return;
    void this.drawing.request(async () => {
      // The machine's totals come first, since the details need a scan of the store.
      await this.stores.others.listAndMeasure();
      await this.panel?.webview.postMessage({
        html: machineRegions(this.stores, this.timer, this.store?.ref.root, this.showsAll),
      });
      const regions = await this.regions();
      if (regions.root !== this.store?.ref.root) return;
      const { scrollTo } = this;
      this.scrollTo = undefined;
      await this.panel?.webview.postMessage({ ...regions, scrollTo, movesHeard: this.movesHeard });
    });
  }

  private async regions(): Promise<{ root?: string; hasDetails: boolean; html: Record<string, string> }> {
    const { store, trial } = this;
    if (!store) return { hasDetails: false, html: { name: '' } };
    const { root, name } = store.ref;

    if (!store.overview && store.error === undefined) await store.refresh();
    try {
      const storage = await store.call('storage', { trial });
      const hasOwnLimits = store.overview?.features.settingsFile != null;
      const button = (action: string, label: string, enabled: boolean, look = 'secondary'): string =>
        `<button class="${look}" id="${action}" data-action="${action}"${enabled ? '' : ' aria-disabled="true"'}>${label}</button>`;
      const canPrune = store.overview?.readOnly === null && countsAny(storage.going.counts);
      const html = {
        name: text(name),
        // Do not redraw the sliders while the user is trying limits.
        ...(hasOwnLimits
          ? { limits: `<p>${escapeHtml(t`The agent's own settings apply: ${storage.policyText}.`)}</p>` }
          : !this.trial && {
              limits: `<div class="sliders" data-root="${escapeHtml(root)}">${page.slidersHtml(storage.policy)}</div>`,
            }),
        outcome: page.outcomeHtml(storage),
        actions:
          button('prune', t`Review Prune…`, canPrune, 'primary') +
          (hasOwnLimits
            ? button('limits', t`Change Limits`, true)
            : button('save', t`Save Policy`, trial !== undefined && !store.place.sandbox)),
        ages: page.agesHtml(storage),
        largest: page.largestHtml(storage, Date.now()),
        categories: page.categoriesHtml(storage),
        reclaimed: page.reclaimedHtml(storage),
        history: page.historyHtml(storage),
        ...(storage.facts && { status: page.factsHtml(storage.facts) }),
        overrides: escapeHtml(
          store.overview?.features.spansProjects
            ? t`These limits apply to each project of ${name} separately.`
            : hasOwnLimits || store.place.sandbox
              ? ''
              : (describeOverrides(store.ref, store.place.workspace?.uri) ?? ''),
        ),
      };
      return { root, hasDetails: true, html };
    } catch (error) {
      return { root, hasDetails: false, html: { name: text(`${name}: ${errorSentence(error)}`) } };
    }
  }

  private async onMessage(message: z.infer<typeof messageSchema>): Promise<void> {
    const { action, store: root, session: id, limits, reveal, free, drop } = message;

    this.isLoaded = true;
    this.movesHeard = message.moves ?? this.movesHeard;
    if (root !== undefined) this.select(root);
    if (limits) this.tried = { root: this.store?.ref.root, limits: { ...this.trial, ...limits } };
    const { store, trial } = this;
    const subject = { root: store?.ref.root, id, limits: trial };
    if (id !== undefined) await runCommand('open', subject);
    if (reveal !== undefined) await this.messages.reveal(store?.uriOf(reveal) ?? vscode.Uri.file(reveal));
    if (free !== undefined) await runCommand('freeUpSpace', { root: free });
    if (drop !== undefined) await runCommand('removeStore', { root: drop });
    if (action === 'find') await runCommand('findProjects');
    if (action === 'more') this.showsAll = true;
    if (action === 'prune') await runCommand('prune', subject);
    if (action === 'limits' && store?.overview) await changeLimits(store, store.overview.features);
    if (action === 'journal' && store)
      await this.reports.showText(t`History of ${store.ref.name}`, (await store.call('historyReport', {})).join('\n'));
    if (action === 'save' && store && trial) await this.save(store, trial);
    this.redraw();
  }

  private async save({ ref, place }: StoreModel, limits: Record<string, number>): Promise<void> {
    const folder = place.workspace?.uri;
    const real = this.stores.own.filter(({ overview }) => overview?.features.settingsFile === null);
    const ownsFolder = real.filter((store) => store.place.workspace?.uri.path === folder?.path).length === 1;
    const scope = await saveLimits(limits, ref, ownsFolder ? folder : undefined);
    this.tried = undefined;
    const overrides = real.flatMap((store) =>
      scope === 'all' || store.ref === ref
        ? (describeOverrides(store.ref, store.place.workspace?.uri, { scope, names: Object.keys(limits) }) ?? [])
        : [],
    );
    const saved =
      scope === 'all' ? t`The limits are saved for all projects.` : t`The limits are saved for ${ref.name} only.`;
    this.messages[overrides.length > 0 ? 'warn' : 'info'](sentences(saved, ...overrides, t`Nothing was removed.`));
  }
}
