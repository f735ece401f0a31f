import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { cancellation, errorCode, errorSentence, KeeperError, meansDiskFull } from '../../core/errors';
import type { Report } from '../../core/job';
import { escapeBrackets, oneLine, sentences } from '../../core/text';
import { paragraphs, type Lines } from '../../core/wording/layout';
import { describeSetbacks } from '../../core/wording/summaries';
import type { Log } from './log';
import { withoutIcons, withoutLinks } from './plain-text';
import { openSettings, runCommand, SECTION } from './workbench';

/** Buttons by label. One that does not apply is `false`. */
export type Actions<T = unknown> = Record<string, (() => T) | false>;

const labelsOf = (actions: Actions): string[] => Object.keys(actions).filter((label) => actions[label]);

/** The action of a button that runs one of our commands. */
export const command =
  (name: string, ...given: unknown[]) =>
  () =>
    runCommand(name, ...given);

/** A notification without a button is cut off after about this many characters. */
const ONE_LINE = 55;
const NOTE_MS = 5000;

interface Extras {
  /** From `commandLink`, and the only links that a notification can hold. */
  link?: string;
  onDismissed?: () => unknown;
}

export function commandLink(label: string, name: string, argument: object): string {
  const query = escapeBrackets(encodeURIComponent(JSON.stringify([argument]))).replaceAll("'", '%27');
  return `[${label}](command:${SECTION}.${name}?${query})`;
}

/** Ends a command with a message that is no error. */
export const nothingToDo = (why: string): KeeperError => new KeeperError('nothing-to-do', why);

export const nothingTicked = (): KeeperError => nothingToDo(t`Nothing was done, because nothing was ticked.`);

export const manageTrust = () => vscode.commands.executeCommand('workbench.trust.manage');

type Show = (message: string, ...labels: string[]) => Thenable<string | undefined>;

/** Logs notifications, and escapes them so that text from a session cannot become a link. */
export class Messages {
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

  /** It is bound, so that it can be passed to `catch`. */
  readonly error = (error: unknown): void => {
    const code = errorCode(error);
    if (code === 'cancelled') return;
    const text = errorSentence(error);
    this.log.error(oneLine(text), (error instanceof Error && (error.cause ?? error.stack)) || '');
    void this.show(vscode.window.showErrorMessage, text, {
      [t`Open Settings`]: ['invalid-policy', 'invalid-setting'].includes(code) && openSettings,
      [t`Reindex`]: code === 'damaged-index' && command('reindex'),
      [t`Start Afresh…`]: ['missing-records', 'no-data-folder'].includes(code) && command('startAfresh'),
      [t`Free Up Space`]: meansDiskFull(code) && command('freeUpSpace'),
      [t`Manage Trust`]: code === 'read-only' && !vscode.workspace.isTrusted && manageTrust,
      [t`Show Log`]: this.showLog,
    });
  };

  /** Sums up a change. With `quiet`, success gets only a line in the status bar, since the row already shows it. */
  report(summary: string, report: Report, actions: Actions = {}, { quiet = false } = {}): void {
    const lines = [...report.failed, ...report.skipped].map(({ id, message }) => oneLine(`${id}: ${message}`));
    if (lines.length > 0) this.log.warn(lines.join('\n'));
    const setbacks = describeSetbacks(report);
    if (setbacks)
      this.warn(sentences(summary, setbacks), { ...actions, [t`Show Log`]: lines.length > 0 && this.showLog });
    else if (quiet && report.done.length > 0) this.note(summary);
    else this.info(summary, actions);
  }

  /** Asks in a dialog, and runs the answer. It throws a cancellation if the dialog is dismissed. */
  async ask<T>(question: string, detail: string, answers: Actions<T>): Promise<Awaited<T>> {
    const label = await vscode.window.showWarningMessage(
      oneLine(question),
      { modal: true, detail },
      ...labelsOf(answers),
    );
    const answer = answers[label ?? ''];
    if (!answer) throw cancellation();
    return await answer();
  }

  /** Returns only if the user agrees. */
  confirm(question: string, detail: string, button: string): Promise<void> {
    return this.ask(question, detail, { [button]: () => undefined });
  }

  /** For a question that the command goes on from, whatever the answer. */
  agrees(question: string, detail: string, button: string): Promise<boolean> {
    return this.ask(question, detail, { [button]: () => true }).catch(() => false);
  }

  confirmDeletion(question: string, loss: Lines): Promise<void> {
    return this.confirm(question, paragraphs(loss, t`This cannot be undone.`), t`Delete Permanently`);
  }

  /** Shows a file where the user can get at it. */
  async reveal(uri: vscode.Uri): Promise<void> {
    const copy = { [t`Copy Path`]: () => vscode.env.clipboard.writeText(uri.fsPath) };
    if (vscode.workspace.getWorkspaceFolder(uri)) await vscode.commands.executeCommand('revealInExplorer', uri);
    else if (vscode.env.remoteName === undefined) await vscode.commands.executeCommand('revealFileInOS', uri);
    else this.info(t`It is outside the workspace, at ${uri.fsPath}`, copy);
  }

  private readonly showLog = (): void => this.log.show();

  private async show(show: Show, text: string, actions: Actions, { link, onDismissed }: Extras = {}): Promise<void> {
    const labels = labelsOf(actions);
    if (labels.length === 0 && text.length > ONE_LINE) labels.push(t`OK`);
    const label = await show(sentences(withoutLinks(text), link), ...labels);
    const action = label === undefined ? onDismissed : actions[label];
    if (!action) return;
    try {
      await action();
      if (label !== undefined) await this.afterAction();
    } catch (error) {
      this.error(error);
    }
  }
}
