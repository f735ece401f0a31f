import * as vscode from 'vscode';
import { historyFoldersOf, isSharedHome, watchPatterns } from '../../stores/agents';
import type { StoreModel } from './store-model';

type Affects = (model: StoreModel) => boolean;

/** Reports each file event in the places where a store is, or may appear, and which stores it concerns. */
export class StoreWatchers implements vscode.Disposable {
  private inFolders: vscode.Disposable[] = [];
  private readonly outside = new Map<StoreModel, vscode.Disposable>();

  constructor(private readonly onEvent: (file: vscode.Uri, affects: Affects) => void) {}

  watchFolders(folders: readonly vscode.WorkspaceFolder[]): void {
    vscode.Disposable.from(...this.inFolders).dispose();
    this.inFolders = folders.flatMap(({ uri }) =>
      watchPatterns.map((pattern) => this.watch(uri, pattern, (model) => model.place.workspace?.uri.path === uri.path)),
    );
  }

  /** An agent's home can hold a great many files, so only a shared home's history is watched in depth. */
  watchOutside(model: StoreModel): void {
    const top = vscode.Uri.file(model.ref.root);
    const affects: Affects = (each) => each === model;
    const history = historyFoldersOf(model.ref).map((name) =>
      this.watch(vscode.Uri.joinPath(top, name), isSharedHome(model.ref) ? '**' : '*', affects),
    );
    this.outside.set(model, vscode.Disposable.from(this.watch(top, '*', affects), ...history));
  }

  forget(model: StoreModel): void {
    this.outside.get(model)?.dispose();
    this.outside.delete(model);
  }

  dispose(): void {
    vscode.Disposable.from(...this.inFolders, ...this.outside.values()).dispose();
  }

  private watch(folder: vscode.Uri, pattern: string, affects: Affects): vscode.Disposable {
    const watcher = vscode.workspace.createFileSystemWatcher(new vscode.RelativePattern(folder, pattern));
    for (const event of [watcher.onDidCreate, watcher.onDidChange, watcher.onDidDelete])
      // Our own reading of a database touches its shared-memory file, and must not start another reading.
      event((file) => file.path.endsWith('-shm') || this.onEvent(file, affects));
    return watcher;
  }
}
