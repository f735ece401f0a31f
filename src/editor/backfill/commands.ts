import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { calendarOf } from '../../core/backfill/calendar';
import { isFileSource } from '../../core/backfill/links';
import {
  countUnmarked,
  describeBackfill,
  describeMissingSources,
  describeOutcomes,
  describeRollback,
  needsExplaining,
} from '../../core/backfill/outcomes';
import { cancellation, errorSentence, KeeperError } from '../../core/errors';
import { oneLine, sentences } from '../../core/text';
import { formatCount, lineCount, sessionCount } from '../../core/wording/words';
import type { Backfill, BackfillRequest } from '../../keeper/backfill';
import { withoutIcons } from '../ui/plain-text';
import { callWithProgress } from '../ui/progress';
import type { Invocation } from '../invocation';
import { closeDiary, showDiary } from './diary-preview';
import { reviewMemories } from './memories';

type Selection = Omit<BackfillRequest, 'mode'>;
type Row = vscode.QuickPickItem & { run?(): Promise<Selection | undefined> };

/** The editor sets no day limit: only the date range narrows a backfill. */
const ALL_DAYS = 100_000;

export async function backfill(invocation: Invocation): Promise<void> {
  if (invocation.overview.diary === null) return previewBackfill(invocation);
  const choices = [
    {
      label: `$(eye) ${t`Preview New Lines…`}`,
      detail: t`See what is worth keeping from sessions that were not read yet.`,
      run: previewBackfill,
    },
    { label: `$(book) ${t`Open Diary`}`, detail: t`What each day's sessions taught.`, run: openDiary },
    {
      label: `$(checklist) ${t`Review Memories…`}`,
      detail: t`Choose lines for the project's instructions.`,
      run: reviewMemories,
    },
    { label: `$(discard) ${t`Roll Back…`}`, detail: t`Remove what backfill wrote.`, run: rollBackBackfill },
  ];
  const title = withoutIcons(t`Backfill ${invocation.store.ref.name}`);
  await (await vscode.window.showQuickPick(choices, { title }))?.run(invocation);
}

async function previewBackfill(invocation: Invocation): Promise<void> {
  const { store } = invocation;
  for (let selection: Selection | undefined = { limitDays: ALL_DAYS }; selection;) {
    const preview: Backfill = await callWithProgress(store, t`Reading ${store.ref.name}`, 'backfill', {
      ...selection,
      mode: 'preview',
    });
    const picked: Row | undefined = await vscode.window.showQuickPick(rowsFor(invocation, selection, preview), {
      title: withoutIcons(t`Backfill ${store.ref.name}`),
      placeHolder: describeOutcomes(preview.outcomes),
      ignoreFocusOut: true,
      matchOnDetail: true,
    });
    selection = await picked?.run?.();
  }
}

function rowsFor(invocation: Invocation, selection: Selection, preview: Backfill): Row[] {
  const { from, to, timezone = Intl.DateTimeFormat().resolvedOptions().timeZone, files = [] } = selection;
  const separator = (label: string): Row => ({ label, kind: vscode.QuickPickItemKind.Separator });
  const keep: Row = {
    label: `$(save-all) ${preview.candidateCount === 1 ? t`Keep 1 Line` : t`Keep ${formatCount(preview.candidateCount)} Lines`}`,
    detail: t`Saves the lines and a diary outside the project, and suggests memories for you to review.`,
    run: () => write(invocation, { ...selection, mode: 'apply' }),
  };
  const unmarked = countUnmarked(preview.sources);
  const claim: Row = {
    label: `$(person) ${t`Count Unmarked Messages as Mine…`}`,
    detail: t`In ${sessionCount(unmarked)}, nothing marks which messages are yours.`,
    run: () => claimMessages(invocation, selection),
  };
  const { owner, features } = invocation.overview;
  const handOver: Row = {
    label: `$(terminal) ${t`Fill ${owner}'s Own Memory…`}`,
    detail: t`Its own backfill writes its diary and short-term memory. You send the command.`,
    run: () => callWithProgress(invocation.store, owner, 'ownersBackfill', undefined).then(() => undefined),
  };
  const troubled = preview.sources.filter(needsExplaining);
  return [
    ...(preview.candidateCount > 0 ? [keep] : []),
    {
      label: `$(book) ${t`Write a Digest`}`,
      detail: t`Only the diary: each day's facts, reflections and likely rules.`,
      run: () => write(invocation, { ...selection, mode: 'digest' }),
    },
    {
      label: `$(calendar) ${t`Choose Days…`}`,
      description: (from ?? to) ? `${from ?? ''}..${to ?? ''} ${timezone}` : t`all, in ${timezone}`,
      run: () => chooseDays(selection),
    },
    {
      label: `$(file-add) ${t`Add OpenClaw Transcripts…`}`,
      description: files.length > 0 ? t`${files.length} added` : undefined,
      run: () => addFiles(invocation, selection),
    },
    ...(unmarked > 0 && !selection.allMine ? [claim] : []),
    ...(features.backfillsItself ? [handOver] : []),
    separator(t`left out`),
    ...troubled.slice(0, 20).map(({ id, why }) => ({
      label: `$(warning) ${withoutIcons(isFileSource(id) ? vscode.Uri.parse(id).fsPath : id)}`,
      detail: withoutIcons(why ?? ''),
      run: () => Promise.resolve(selection),
    })),
    separator(t`days`),
    ...preview.days.toReversed().map(({ day, candidateCount, topCandidates }) => ({
      label: day,
      description: lineCount(candidateCount),
      detail: withoutIcons(topCandidates[0] ?? ''),
      run: () => Promise.resolve({ ...selection, from: day, to: day }),
    })),
  ];
}

async function chooseDays(selection: Selection): Promise<Selection> {
  const parse = (text: string): Selection => {
    const [days = '', timezone] = text.trim().split(/\s+/);
    const [from, to = from] = days.split('..');
    return { ...selection, from: from || undefined, to: to || undefined, timezone };
  };
  const given = await vscode.window.showInputBox({
    ignoreFocusOut: true,
    title: t`Choose Days`,
    prompt: t`First and last day, either of which may be left out, then a time zone if you like.`,
    placeHolder: '2026-03-01..2026-03-31 Europe/Paris',
    value:
      (selection.from ?? selection.to)
        ? `${selection.from ?? ''}..${selection.to ?? ''} ${selection.timezone ?? ''}`
        : '',
    validateInput(text) {
      try {
        calendarOf(parse(text));
        return null;
      } catch (error) {
        return errorSentence(error);
      }
    },
  });
  return given === undefined ? selection : parse(given);
}

async function addFiles({ messages }: Invocation, selection: Selection): Promise<Selection> {
  const chosen = await vscode.window.showOpenDialog({ title: t`Add OpenClaw Transcripts`, canSelectMany: true });
  if (!chosen) return selection;
  const detail = t`These files mark which messages are yours, and anyone could have written those marks. Backfill reads the files only if you trust them.`;
  const vouched = await messages.confirm(t`Did your own OpenClaw write these files?`, detail, t`Vouch for Them`);
  return { ...selection, files: chosen.map(({ fsPath }) => fsPath), vouched, allMine: false };
}

async function claimMessages({ messages }: Invocation, selection: Selection): Promise<Selection> {
  const detail = sentences(
    selection.files && t`This covers the files that you added, and you vouch for them.`,
    t`If anyone else could write to this agent, their words may be suggested as your rules. Group chats stay out.`,
  );
  const allMine = await messages.confirm(t`Did you write every message to this agent?`, detail, t`They Are All Mine`);
  return { ...selection, allMine };
}

async function write(invocation: Invocation, request: BackfillRequest): Promise<undefined> {
  const { store, messages } = invocation;
  const result = await callWithProgress(store, t`Backfilling ${store.ref.name}`, 'backfill', request);
  const failed = result.sources.filter(({ outcome }) => outcome === 'unreadable');
  for (const { id, why } of failed) messages.log.warn(oneLine(`${id}: ${why ?? ''}`));
  await store.refresh();
  const text = sentences(result.cancelled && t`Cancelled before the end.`, describeBackfill(result));
  if (request.mode === 'apply')
    messages.info(text, {
      [t`Review Memories`]: () => reviewMemories(invocation),
      [t`Open Diary`]: () => showDiary(result.diary),
    });
  else if (result.candidateCount > 0) await showDiary(result.diary);
  else messages.info(text);
  return undefined;
}

export async function openDiary({ store }: Invocation): Promise<void> {
  await store.refresh();
  const diary = store.overview?.diary;
  if (!diary) throw new KeeperError('nothing-to-do', t`There is no diary yet. Backfill writes it.`);
  await showDiary(diary);
}

export async function rollBackBackfill({ store, messages }: Invocation): Promise<void> {
  const lost = await store.call('lostSources', undefined);
  const detail = sentences(
    t`This removes the lines, diary entries and suggested memories that backfill saved. Your own notes in the diary stay, and so do the memories that you accepted.`,
    lost.length > 0 && describeMissingSources(lost.length),
  );
  if (!(await messages.confirm(t`Roll back the backfill of ${store.ref.name}?`, detail, t`Roll Back`)))
    throw cancellation();
  messages.info(describeRollback(await store.call('rollBack', undefined)));
  store.refreshSoon(0);
  await closeDiary();
}
