import * as path from 'node:path';
import { Command } from '@commander-js/extra-typings';
import { calendarOf } from '../../core/backfill/calendar';
import {
  countUnmarked,
  describeBackfill,
  describeDistrust,
  describeMissingSources,
  describeRollback,
  needsExplaining,
} from '../../core/backfill/outcomes';
import { cancellation, errorCode, KeeperError } from '../../core/errors';
import { matchesOf, onlyMatch } from '../../core/id-matching';
import { sentences } from '../../core/text';
import { parseDuration, parseTime } from '../../core/times';
import type { Lines } from '../../core/wording/layout';
import { lineCount, sessionCount } from '../../core/wording/words';
import type { Backfill } from '../../keeper/backfill';
import { perform } from '../../keeper/operations';
import { callHome } from '../calling';
import { confirm, isAttended } from '../confirm';
import { inUnit } from '../durations';
import { targetFor, targetOf } from '../find-store';
import { countArgument } from '../flags';
import { indented, pick, usageError, type Outcome } from '../output';
import { anywhere, runOn, type StoreRun } from '../running';
import { table } from '../tables';

/** Named files need no store. Where there is none, their backfill has a place in the data folder. */
const inBackfillStore = <F extends object>(handler: (run: StoreRun, flags: F) => Promise<Outcome>) =>
  anywhere(async (run, flags: F) => {
    const target = await targetFor(run).catch(async (error: unknown) => {
      const { store, hasBackfill } = await callHome(run, 'storeForFiles', undefined);
      if (errorCode(error) !== 'no-store' || !('file' in flags || hasBackfill)) throw error;
      if (!('file' in flags)) process.stderr.write('There is no store here. Using the backfill of OpenClaw files.\n');
      return targetOf(store, run.flags);
    });
    return runOn(target, run, (storeRun) => handler(storeRun, flags));
  });

export const backfill = new Command('backfill')
  .description('preview the lines worth keeping from old sessions')
  .option('--from <day>', 'the first day, as YYYY-MM-DD or an age such as 30d')
  .option('--to <day>', 'the last day')
  .option('--limit-days <count>', 'how many days to read in a preview, a digest or one batch (92)', (text) =>
    countArgument(inUnit('days', text)),
  )
  .option('--timezone <zone>', "such as Europe/Paris (default: this machine's)")
  .option('--file <file...>', 'also read these OpenClaw transcripts, archives, databases or folders')
  .option('--trust', 'believe those files where they mark a message as yours')
  .option('--all-mine', 'count every unmarked user message as yours: in those files, or else in the store')
  .option('--digest', 'write only the diary, with facts, reflections and likely rules')
  .option('--apply', 'keep the lines, write the diary, and suggest memories')
  .option('--one-batch', 'with --apply: stop after one batch')
  .option('--rollback', 'remove all that backfill wrote')
  .option('--yes', 'with --rollback: do not ask, even if lines of sessions that are gone would be lost')
  .action(
    inBackfillStore(async (run, flags) => {
      const { limitDays, timezone, file: files, trust: vouched, allMine, oneBatch, digest, apply = false } = flags;
      if (digest && apply) throw usageError('Give either --digest or --apply.');
      if (flags.rollback) return rollBack(run, flags.yes);
      const [from, to] = [flags.from, flags.to].map((day) => {
        const age = parseDuration(day ?? '');
        return age === undefined ? day : calendarOf({ timezone }).dayOf((run.flags.now ?? Date.now()) - age);
      });
      const mode = apply ? 'apply' : digest ? 'digest' : 'preview';
      const request = { from, to, limitDays, timezone, files, vouched, allMine, oneBatch };
      const result = await run.call('backfill', { mode, ...request });
      const troubled = result.cancelled || (apply && result.outcomes.unreadable > 0);
      const handover = await ownersBackfill(run);
      const offer = handover && [
        `To fill ${run.owner}'s own diary and short-term memory, run these in turn:`,
        indented(handover.commands),
        handover.caveats,
      ];
      return { json: { ...result, applied: apply, handover }, lines: backfillLines(result), verbatim: offer, troubled };
    }),
  );

/** Only an offer beside our own backfill, so a store that the agent cannot be pointed at simply gets none. */
async function ownersBackfill({ features, target, job }: StoreRun) {
  if (!features.backfillsItself) return undefined;
  const result = await perform('ownersBackfill', target, undefined, { job }).catch(() => undefined);
  return result && pick(result.handover, 'commands', 'caveats');
}

function backfillLines(result: Backfill): Lines {
  const { days, sources, mode, diary } = result;
  const unmarked = countUnmarked(sources);
  const next = mode === 'preview' ? 'Add --apply to keep them, or --digest for the diary alone.' : `Diary: ${diary}`;
  return [
    days.map(({ day, candidateCount, topCandidates }) => [`${day} (${candidateCount})`, indented(topCandidates)]),
    sources.filter(needsExplaining).map(({ id, why }) => `${id}: ${why ?? ''}`),
    describeBackfill(result),
    sources.some(({ why }) => why === describeDistrust('unvouched')) &&
      'If your own OpenClaw wrote these files, add --trust.',
    unmarked > 0 && `In ${sessionCount(unmarked)}, nothing marks which messages are yours. If all are, add --all-mine.`,
    result.candidateCount > 0 && next,
  ];
}

async function rollBack({ call, flags }: StoreRun, yes = false): Promise<Outcome> {
  // Backfill's lines may be all that is left of those sessions.
  const lostCount = !yes && !flags.json && isAttended() ? (await call('lostSources', undefined)).length : 0;
  if (lostCount > 0 && !(await confirm(`${describeMissingSources(lostCount)} Roll back?`))) throw cancellation();
  const rollback = await call('rollBack', undefined);
  const { missingSources: lost } = rollback;
  return {
    json: { applied: false, days: [], candidateCount: 0, rollback },
    lines: [describeRollback(rollback), lost.length > 0 && describeMissingSources(lost.length), indented(lost)],
  };
}

export const memories = new Command('memories')
  .description('list the memories that backfill suggests, best first')
  .option('--limit <count>', 'how many to show', countArgument, 30)
  .option('--accept <id...>', "add these to the project's instructions")
  .option('--project <folder>', "for an agent's home: the project whose lines come first, and that gets them")
  .action(
    inBackfillStore((run, { accept, limit, project }) => {
      if (project !== undefined && run.features.remembers)
        throw usageError(`--project does not apply to the stores of ${run.owner}, which each belong to one project.`);
      const folder = project === undefined ? undefined : path.resolve(project);
      return accept ? acceptMemories(run, accept, folder) : listMemories(run, limit, folder);
    }),
  );

const suggested = async ({ call }: StoreRun, project = process.cwd()) =>
  (await call('stagedMemories', { folders: [project] })).map(({ hash, ...memory }) => ({
    id: hash.slice(0, 10),
    ...memory,
  }));

async function listMemories(run: StoreRun, limit: number, project: string | undefined): Promise<Outcome> {
  const all = await suggested(run, project);
  const texts = all.map(({ text }) => text);
  const hasFile = run.features.remembers || project !== undefined;
  const open = new Set(hasFile ? (await run.call('unremembered', { texts, project })).texts : texts);
  const shown = all.filter(({ text }) => open.has(text)).slice(0, limit);
  const rows = shown.map(({ id, isLasting, day, project, text }) => ({
    ID: id,
    LASTING: isLasting ? 'likely' : '',
    DAY: day,
    PROJECT: project ?? '',
    TEXT: text,
  }));
  const { file, warning = null } = hasFile ? await run.call('unremembered', { texts: [], project }) : {};
  const next =
    file === undefined
      ? 'Add --project with a folder and --accept with ids to make them its instructions.'
      : `Add --accept with ids to make them project instructions, in ${file}.`;
  const summary = shown.length === 0 ? 'No memory is suggested.' : next;
  return { json: { memories: shown, warning }, lines: () => [table(rows), warning], summary };
}

async function acceptMemories(run: StoreRun, typed: string[], project: string | undefined): Promise<Outcome> {
  if (project === undefined && !run.features.remembers)
    throw new KeeperError('unsupported', 'Name the project that gets these memories, as in --project .');
  const all = await suggested(run);
  const candidates = all.map(({ id, day, text }) => ({ id, time: parseTime(day), title: () => text }));
  const texts = typed.map((id) => {
    const memory = onlyMatch(id, matchesOf(id, candidates));
    if (!memory) throw new KeeperError('missing', `${id} is not a suggested memory, so nothing was added.`);
    return memory.title();
  });
  const { file, added, warning, importer } = await (project === undefined
    ? run.call('remember', { texts })
    : run.call('rememberInProject', { texts, project }));
  return {
    json: { file, added, warning, importedBy: importer?.file ?? null },
    lines: warning,
    complaint: warning ?? undefined,
    summary: sentences(
      `Added ${lineCount(added)} to ${file}. That file may be committed with the project.`,
      importer && `${run.owner} does not find it by itself here, so a new ${importer.file} points to it.`,
    ),
  };
}
