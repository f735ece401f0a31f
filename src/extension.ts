import { config } from '@vscode/l10n';
import * as vscode from 'vscode';
import { announcePauses } from './editor/auto-prune/commands';
import { registerDiaryLinks } from './editor/backfill/diary-links';
import { extendMarkdownIt } from './editor/backfill/diary-preview';
import { registerCommands } from './editor/commands';
import { Advisor } from './editor/low-disk/advisor';
import { StorageView } from './editor/overview/view';
import { offerRelinks } from './editor/protection/relink';
import { offerRenamings } from './editor/protection/renaming';
import { offerSetup } from './editor/protection/setup';
import { VerdictWatch } from './editor/protection/verdict-watch';
import { Scheduler } from './editor/scheduler';
import { SearchResults } from './editor/search/results';
import { StatusBar } from './editor/status-bar';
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
  statusBar: StatusBar;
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
  const stores = new WorkspaceStores(client, log, context.globalState);
  const timer = new TimerWatch(client, messages);
  const verdicts = new VerdictWatch(client, stores, timer);
  const tree = new SessionTree(stores, verdicts, context.globalState);
  const statusBar = new StatusBar(stores, verdicts);
  const reports = new Reports();
  const transcripts = new TranscriptView(context.extensionUri, messages, reports);
  const results = new SearchResults({ client, stores, messages, transcripts });
  const storage = new StorageView(context.extensionUri, stores, messages, reports, timer);
  const advisor = new Advisor(client, stores, messages);
  const scheduler = new Scheduler(client, stores, verdicts, messages);
  const services = { client, stores, tree, messages, transcripts, results, storage, timer, verdicts, scheduler };

  context.subscriptions.push(
    registerCommands(services),
    watchLocks(stores),
    announcePauses({ stores, messages }),
    offerRelinks({ stores, messages }),
    offerRenamings(services),
    stores.onDidChange(() => transcripts.follow()),
    verdicts,
    timer,
    scheduler,
    advisor,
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
