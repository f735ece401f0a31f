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
import { errorSentence } from '../../core/errors';
import { oneLine, sentences } from '../../core/text';
import { formatCount, lineCount, sessionCount } from '../../core/wording/words';
import type { Backfill, BackfillRequest } from '../../keeper/backfill';
import type { Invocation } from '../invocation';
import { nothingToDo } from '../ui/messages';
import { askForText, choose, separator, type PickRow } from '../ui/picks';
import { closeDiary, showDiary } from './diary-preview';
import { reviewMemories } from './memories';

type Selection = Omit<BackfillRequest, 'mode'>;
type Row = PickRow & { run?(): Selection | Promise<Selection | undefined> };

/** The editor sets no day limit: only the date range narrows a backfill. */
const ALL_DAYS = 100_000;

export async function backfill(invocation: Invocation): Promise<void> {
  if (invocation.overview.diary === null) return previewBackfill(invocation);
  const choices = [
    {
      icon: 'eye',
      label: t`Preview New Lines…`,
      detail: t`See what is worth keeping from sessions that were not read yet.`,
      run: previewBackfill,
    },
    { icon: 'book', label: t`Open Diary`, detail: t`What each day's sessions taught.`, run: openDiary },
    {
      icon: 'checklist',
      label: t`Review Memories…`,
      detail: t`Choose lines for the project's instructions.`,
      run: reviewMemories,
    },
    { icon: 'discard', label: t`Roll Back…`, detail: t`Remove what backfill wrote.`, run: rollBackBackfill },
  ];
  await (await choose(choices, { title: t`Backfill ${invocation.store.ref.name}` })).run(invocation);
}

async function previewBackfill(invocation: Invocation): Promise<void> {
  const { store } = invocation;
  const options = { title: t`Backfill ${store.ref.name}`, ignoreFocusOut: true, matchOnDetail: true };
  for (let selection: Selection | undefined = { limitDays: ALL_DAYS }; selection;) {
    const request: BackfillRequest = { ...selection, mode: 'preview' };
    const preview = await store.callWithProgress(t`Reading ${store.ref.name}`, 'backfill', request);
    const placeHolder = describeOutcomes(preview.outcomes);
    selection = await (await choose(rowsFor(invocation, selection, preview), { ...options, placeHolder })).run?.();
  }
}

function rowsFor(invocation: Invocation, selection: Selection, preview: Backfill): (Row | false)[] {
  const { from, to, timezone = Intl.DateTimeFormat().resolvedOptions().timeZone, files = [] } = selection;
  const { owner, features } = invocation.overview;
  const [unmarked, troubled] = [countUnmarked(preview.sources), preview.sources.filter(needsExplaining)];
  return [
    preview.candidateCount > 0 && {
      icon: 'save-all',
      label: preview.candidateCount === 1 ? t`Keep 1 Line` : t`Keep ${formatCount(preview.candidateCount)} Lines`,
      detail: t`Saves the lines and a diary outside the project, and suggests memories for you to review.`,
      run: () => write(invocation, { ...selection, mode: 'apply' }),
    },
    {
      icon: 'book',
      label: t`Write a Digest`,
      detail: t`Only the diary: each day's facts, reflections and likely rules.`,
      run: () => write(invocation, { ...selection, mode: 'digest' }),
    },
    {
      icon: 'calendar',
      label: t`Choose Days…`,
      description: (from ?? to) ? `${from ?? ''}..${to ?? ''} ${timezone}` : t`all, in ${timezone}`,
      run: () => chooseDays(selection),
    },
    {
      icon: 'file-add',
      label: t`Add OpenClaw Transcripts…`,
      description: files.length > 0 ? t`${files.length} added` : undefined,
      run: () => addFiles(invocation, selection),
    },
    unmarked > 0 &&
      !selection.allMine && {
        icon: 'person',
        label: t`Count Unmarked Messages as Mine…`,
        detail: t`In ${sessionCount(unmarked)}, nothing marks which messages are yours.`,
        run: () => claimMessages(invocation, selection),
      },
    features.backfillsItself && {
      icon: 'terminal',
      label: t`Fill ${owner}'s Own Memory…`,
      detail: t`Its own backfill writes its diary and short-term memory. You send the command.`,
      run: () => invocation.store.callWithProgress(owner, 'ownersBackfill', undefined).then(() => undefined),
    },
    separator(t`left out`),
    ...troubled.slice(0, 20).map(({ id, why }) => ({
      icon: 'warning',
      label: isFileSource(id) ? vscode.Uri.parse(id).fsPath : id,
      detail: why ?? '',
      run: () => selection,
    })),
    separator(t`days`),
    ...preview.days.toReversed().map(({ day, candidateCount, topCandidates }) => ({
      label: day,
      description: lineCount(candidateCount),
      detail: topCandidates[0],
      run: () => ({ ...selection, from: day, to: day }),
    })),
  ];
}

async function chooseDays(selection: Selection): Promise<Selection> {
  const parse = (text: string): Selection => {
    const [days = '', timezone] = text.trim().split(/\s+/);
    const [from, to = from] = days.split('..');
    return { ...selection, from: from || undefined, to: to || undefined, timezone };
  };
  const { from = '', to = '', timezone = '' } = selection;
  const given = await askForText({
    title: t`Choose Days`,
    prompt: t`First and last day, either of which may be left out, then a time zone if you like.`,
    placeHolder: '2026-03-01..2026-03-31 Europe/Paris',
    value: from || to ? `${from}..${to} ${timezone}` : '',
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
  const vouched = await messages.agrees(t`Did your own OpenClaw write these files?`, detail, t`Vouch for Them`);
  return { ...selection, files: chosen.map(({ fsPath }) => fsPath), vouched, allMine: false };
}

async function claimMessages({ messages }: Invocation, selection: Selection): Promise<Selection> {
  const detail = sentences(
    selection.files && t`This covers the files that you added, and you vouch for them.`,
    t`If anyone else could write to this agent, their words may be suggested as your rules. Group chats stay out.`,
  );
  const allMine = await messages.agrees(t`Did you write every message to this agent?`, detail, t`They Are All Mine`);
  return { ...selection, allMine };
}

async function write(invocation: Invocation, request: BackfillRequest): Promise<undefined> {
  const { store, messages } = invocation;
  const result = await store.callWithProgress(t`Backfilling ${store.ref.name}`, 'backfill', request);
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
  if (!diary) throw nothingToDo(t`There is no diary yet. Backfill writes it.`);
  await showDiary(diary);
}

export async function rollBackBackfill({ store, messages }: Invocation): Promise<void> {
  const lost = await store.call('lostSources', undefined);
  const detail = sentences(
    t`This removes the lines, diary entries and suggested memories that backfill saved. Your own notes in the diary stay, and so do the memories that you accepted.`,
    lost.length > 0 && describeMissingSources(lost.length),
  );
  await messages.confirm(t`Roll back the backfill of ${store.ref.name}?`, detail, t`Roll Back`);
  messages.info(describeRollback(await store.call('rollBack', undefined)));
  store.refreshSoon(0);
  await closeDiary();
}
