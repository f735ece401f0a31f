import * as vscode from 'vscode';
import { Advisor } from './editor/advisor';
import { registerCommands } from './editor/commands';
import { Copier } from './editor/copier';
import { registerDiaryLinks } from './editor/diary-links';
import { Messages } from './editor/messages';
import { Reports } from './editor/reports';
import { StatusBar } from './editor/status-bar';
import { Sweeper } from './editor/sweeper';
import { TranscriptView } from './editor/transcript-view';
import { SessionTree } from './editor/tree';
import { WorkspaceStores } from './editor/workspace-stores';
import { KeeperClient } from './worker/client';

/** What the editor tests look at. It is no public API. */
export interface Parts {
  client: KeeperClient;
  stores: WorkspaceStores;
  tree: SessionTree;
  statusBar: StatusBar;
}

export function activate(context: vscode.ExtensionContext): Parts {
  const log = vscode.window.createOutputChannel('Session Keeper', { log: true });
  const messages = new Messages(log);
  const client = new KeeperClient(context.asAbsolutePath('dist/worker.js'), (output) => log.error(output));
  const stores = new WorkspaceStores(client, log);
  const tree = new SessionTree(stores, context.globalState);
  const statusBar = new StatusBar(stores);
  const reports = new Reports(stores);
  const transcripts = new TranscriptView(context.extensionUri, messages, reports);
  const copier = new Copier(stores, messages);
  const advisor = new Advisor(stores, messages);
  const sweeper = new Sweeper(stores, messages);
  const commands = registerCommands({ client, stores, tree, messages, reports, transcripts });

  context.subscriptions.push(
    commands,
    registerDiaryLinks(stores),
    sweeper,
    advisor,
    copier,
    transcripts,
    reports,
    statusBar,
    tree,
    stores,
    client,
    log,
  );
  void stores.discover();
  return { client, stores, tree, statusBar };
}
