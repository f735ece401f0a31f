import { config } from '@vscode/l10n';
import * as vscode from 'vscode';
import { announcePauses } from './editor/auto-prune/commands';
import { registerDiaryLinks } from './editor/backfill/diary-links';
import { extendMarkdownIt } from './editor/backfill/diary-preview';
import { registerCommands } from './editor/commands';
import { Keeper } from './editor/handles';
import { watchDisks } from './editor/low-disk/advisor';
import { StorageView } from './editor/overview/view';
import { offerRelinks } from './editor/protection/relink';
import { offerRenamings } from './editor/protection/renaming';
import { offerSetup } from './editor/protection/setup';
import { VerdictWatch } from './editor/protection/verdict-watch';
import { Scheduler } from './editor/scheduler';
import { SearchResults } from './editor/search/results';
import { showStatusBar } from './editor/status-bar';
import { watchLocks } from './editor/stores/lock-watcher';
import { WorkspaceStores } from './editor/stores/workspace-stores';
import { TimerWatch } from './editor/timer/watch';
import { TranscriptView } from './editor/transcript/view';
import { SessionTree } from './editor/tree';
import { createLog } from './editor/ui/log';
import { Messages } from './editor/ui/messages';
import { Reports } from './editor/ui/text-documents';
import { KeeperClient } from './worker/client';

/** What the editor tests look at. It is no public API. */
export interface Parts {
  client: KeeperClient;
  stores: WorkspaceStores;
  tree: SessionTree;
  statusBar: ReturnType<typeof showStatusBar>;
}

export function activate(context: vscode.ExtensionContext): Parts & { extendMarkdownIt: typeof extendMarkdownIt } {
  if (vscode.l10n.bundle) config({ contents: vscode.l10n.bundle });
  const log = createLog();
  const messages = new Messages(log, (): Promise<void> => stores.refresh().then(() => tree.catchUp()));
  const client = new KeeperClient(
    context.asAbsolutePath('dist/worker.js'),
    (output) => log.error(output),
    undefined,
    vscode.l10n.uri?.fsPath,
  );
  const keeper = new Keeper(client);
  const stores = new WorkspaceStores(keeper, log, context.globalState);
  const timer = new TimerWatch(keeper, messages);
  const verdicts = new VerdictWatch(keeper, stores, timer);
  const tree = new SessionTree(stores, verdicts, context.globalState);

  const reports = new Reports();
  const transcripts = new TranscriptView(context.extensionUri, messages, reports);
  const results = new SearchResults({ keeper, stores, messages, transcripts });
  const storage = new StorageView(context.extensionUri, stores, messages, reports, timer);
  const scheduler = new Scheduler(keeper, stores, verdicts, messages);
  const services = { keeper, stores, tree, messages, transcripts, results, storage, timer, verdicts, scheduler };
  const statusBar = showStatusBar(services);

  context.subscriptions.push(
    registerCommands(services, context.extension),
    watchDisks(services),
    watchLocks(stores),
    announcePauses(services),
    offerRelinks(services),
    offerRenamings(services),
    stores.onDidChange(() => transcripts.follow()),
    verdicts,
    timer,
    scheduler,
    results,
    transcripts,
    storage,
    reports,
    statusBar,
    tree,
    stores,
    client,
    log,
  );
  void stores.discover().then(async () => {
    context.subscriptions.push(registerDiaryLinks(stores));
    await verdicts.refresh();
    context.subscriptions.push(offerSetup(services, context.globalState));
  });
  return { client, stores, tree, statusBar, extendMarkdownIt };
}
