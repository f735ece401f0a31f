import { config } from '@vscode/l10n';
import * as vscode from 'vscode';
import { Advisor } from './editor/low-disk/advisor';
import { registerCommands } from './editor/commands';
import { offerRelinks } from './editor/protection/relink';
import { registerDiaryLinks } from './editor/backfill/diary-links';
import { extendMarkdownIt } from './editor/backfill/diary-preview';
import { watchLocks } from './editor/stores/lock-watcher';
import { createLog } from './editor/ui/log';
import { Messages } from './editor/ui/messages';
import { Reports } from './editor/ui/text-documents';
import { Scheduler } from './editor/scheduler';
import { StatusBar } from './editor/status-bar';
import { StorageView } from './editor/overview/view';
import { announcePauses } from './editor/auto-prune/commands';
import { TimerWatch } from './editor/timer/watch';
import { TranscriptView } from './editor/transcript/view';
import { SessionTree } from './editor/tree';
import { WorkspaceStores } from './editor/stores/workspace-stores';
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
  const tree = new SessionTree(stores, context.globalState);
  const statusBar = new StatusBar(stores, timer);
  const reports = new Reports();
  const transcripts = new TranscriptView(context.extensionUri, messages, reports);
  const storage = new StorageView(context.extensionUri, stores, messages, reports, timer);
  const advisor = new Advisor(client, stores, messages);
  const scheduler = new Scheduler(client, stores, messages);
  const commands = registerCommands({ client, stores, tree, messages, transcripts, storage, timer, scheduler });

  context.subscriptions.push(
    commands,
    watchLocks(stores),
    announcePauses({ stores, messages }),
    offerRelinks({ stores, messages }),
    stores.onDidChange(() => transcripts.follow()),
    timer,
    scheduler,
    advisor,
    transcripts,
    storage,
    reports,
    statusBar,
    tree,
    stores,
    client,
    log,
  );
  void stores.discover().then(() => context.subscriptions.push(registerDiaryLinks(stores)));
  return { client, stores, tree, statusBar, extendMarkdownIt };
}
