import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { errorCode, errorSentence, KeeperError, meansDiskFull } from '../../core/errors';
import type { Report } from '../../core/job';
import { describeSetbacks } from '../../core/wording/summaries';
import { escapeBrackets, oneLine, sentences } from '../../core/text';
import { resolveDataFolder } from '../../system/data-folder';
import type { Log } from './log';
import { withoutIcons, withoutLinks } from './plain-text';
import { callerFromSettings, openSettings } from '../settings';

export type Actions = Record<string, () => unknown>;

/** A notification without a button is cut off after about this many characters. */
const ONE_LINE = 55;
const NOTE_MS = 5000;

interface Extras {
  /** From `commandLink`, and the only links that a notification can hold. */
  link?: string;
  onDismissed?: () => unknown;
}

export function commandLink(label: string, command: string, argument: object): string {
  const query = escapeBrackets(encodeURIComponent(JSON.stringify([argument]))).replaceAll("'", '%27');
  return `[${label}](command:${command}?${query})`;
}

export const nothingTicked = (): KeeperError =>
  new KeeperError('nothing-to-do', t`Nothing was done, because nothing was ticked.`);

type Show = (message: string, ...labels: string[]) => Thenable<string | undefined>;

/** Logs notifications, and escapes them so that text from a session cannot become a link. */
export class Messages {
  private hasWarnedOfFullDisk = false;

  /** `afterAction` runs once the user has pressed a notification's button, and its work is done. */
  constructor(
    readonly log: Log,
    private readonly afterAction: () => Promise<void>,
  ) {}

  info(text: string, actions: Actions = {}): void {
    this.log.info(oneLine(text));
    void this.show(vscode.window.showInformationMessage, text, actions);
  }

  /** For what is too slight for a notification. */
  note(text: string): void {
    this.log.info(oneLine(text));
    vscode.window.setStatusBarMessage(withoutIcons(text), NOTE_MS);
  }

  warn(text: string, actions: Actions = {}, extras: Extras = {}): void {
    this.log.warn(oneLine(text));
    void this.show(vscode.window.showWarningMessage, text, actions, extras);
  }

  error(error: unknown): void {
    const code = errorCode(error);
    if (code === 'cancelled') return;
    const text = errorSentence(error);
    this.log.error(oneLine(text), (error instanceof Error && (error.cause ?? error.stack)) || '');
    const remedy: Actions = {};
    if (code === 'invalid-policy' || code === 'invalid-setting') remedy[t`Open Settings`] = openSettings;
    if (code === 'damaged-index') remedy[t`Reindex`] = () => vscode.commands.executeCommand('sessionKeeper.reindex');
    if (code === 'missing-records' || code === 'no-data-folder')
      remedy[t`Start Afresh…`] = () => vscode.commands.executeCommand('sessionKeeper.startAfresh');
    if (meansDiskFull(code)) Object.assign(remedy, this.freeUpSpace());
    if (code === 'read-only' && !vscode.workspace.isTrusted) {
      remedy[t`Manage Trust`] = () => vscode.commands.executeCommand('workbench.trust.manage');
    }
    void this.show(vscode.window.showErrorMessage, text, { ...remedy, ...this.showLog() });
  }

  /** Sums up a change. With `quiet`, success gets only a line in the status bar, since the row already shows it. */
  report(
    summary: string,
    report: Report,
    { actions = {}, quiet = false }: { actions?: Actions; quiet?: boolean } = {},
  ): void {
    const lines = [...report.failed, ...report.skipped].map(({ id, message }) => oneLine(`${id}: ${message}`));
    if (lines.length > 0) this.log.warn(lines.join('\n'));
    const setbacks = describeSetbacks(report);
    if (setbacks) this.warn(sentences(summary, setbacks), { ...actions, ...(lines.length > 0 && this.showLog()) });
    else if (quiet && report.done.length > 0) this.note(summary);
    else this.info(summary, actions);
  }

  ask(question: string, detail: string, ...buttons: string[]): Thenable<string | undefined> {
    return vscode.window.showWarningMessage(oneLine(question), { modal: true, detail }, ...buttons);
  }

  async confirm(question: string, detail: string, button: string): Promise<boolean> {
    return (await this.ask(question, detail, button)) === button;
  }

  confirmDeletion(question: string, loss: readonly string[], button = t`Delete Permanently`): Promise<boolean> {
    return this.confirm(question, [...loss, '', t`This cannot be undone.`].join('\n'), button);
  }

  /** Warns only once, since background work hits a full disk repeatedly and in every store. */
  warnOfFullDisk(): void {
    if (this.hasWarnedOfFullDisk) return;
    this.hasWarnedOfFullDisk = true;
    const folder = resolveDataFolder(callerFromSettings().dataFolder);
    this.warn(
      t`The disk that holds ${folder} is full. No session is copied or auto-pruned until there is room.`,
      this.freeUpSpace({ root: folder }),
    );
  }

  /** Called after a successful write, so that the next full disk is reported again. */
  noteRoom(): void {
    this.hasWarnedOfFullDisk = false;
  }

  private freeUpSpace(...disk: { root: string }[]): Actions {
    return { [t`Free Up Space`]: () => vscode.commands.executeCommand('sessionKeeper.freeUpSpace', ...disk) };
  }

  private showLog(): Actions {
    return { [t`Show Log`]: () => this.log.show() };
  }

  private async show(show: Show, text: string, given: Actions, { link, onDismissed }: Extras = {}): Promise<void> {
    const actions = text.length > ONE_LINE && Object.keys(given).length === 0 ? { [t`OK`]: () => undefined } : given;
    const choice = await show(sentences(withoutLinks(text), link), ...Object.keys(actions));
    try {
      await (choice === undefined ? onDismissed : actions[choice])?.();
      if (choice !== undefined && choice in given) await this.afterAction();
    } catch (error) {
      this.error(error);
    }
  }
}
