import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { Option, type Command } from '@commander-js/extra-typings';
import { KeeperError } from '../../core/errors';
import { oneLine } from '../../core/text';
import { timeOrNull } from '../../core/times';
import { PROBLEM_CODES, type Problem, type Verdict } from '../../core/verdict';
import { describeMirrorOffer } from '../../core/wording/mirror';
import { describeSetup, describeSetupDone } from '../../core/wording/setup';
import { isWithin, withHome } from '../../system/probes';
import { canAsk, confirm } from '../confirm';
import { startOf, storesAtStart } from '../find-store';
import type { Outcome } from '../output';
import { anywhere, callHome, type Run } from '../running';
import { mirrorJson } from './mirror';

export const check = (program: Command) =>
  program
    .command('check')
    .description('say whether all history on this machine is safe, and exit with 1 if not')
    .addOption(
      new Option('--accept <code...>', 'stop reporting these problems; with --dir, only those there').choices(
        PROBLEM_CODES,
      ),
    )
    .addOption(new Option('--warn <code...>', 'report accepted problems again').choices(PROBLEM_CODES))
    .action(anywhere(checkMachine));

export const setup = (program: Command) =>
  program
    .command('setup')
    .description("keep every agent's history on this machine, after one question")
    .option('--yes', 'do not ask')
    .option('--scan <folder...>', "look for projects here (default: this project's parent, or else your home folder)")
    .option('--mirror <folder>', 'also keep the archive in this second place, unencrypted')
    .option('--no-timer', 'leave the timer as it is')
    .action(anywhere(setUp));

const problemJson = ({ code, message, fix, places }: Problem) => ({
  code,
  message,
  fix,
  places: places.filter(Boolean),
});

export const verdictJson = ({ safe, summary, problems, accepted, sessions, kept, checkedAt }: Verdict) => ({
  safe,
  summary,
  problems: problems.map(problemJson),
  accepted: accepted.map(problemJson),
  sessions,
  kept,
  checkedAt: timeOrNull(checkedAt),
});

export const verdictLines = ({ summary, problems, accepted }: Verdict): string[] => [
  `${summary}.`,
  ...problems.flatMap(({ code, message, fix }) => ['', oneLine(`${code}: ${message}`), `  Fix: ${oneLine(fix)}`]),
  ...(problems.length > 0 ? ['', 'To live with a problem, run "session-keeper check --accept" with its code.'] : []),
  ...accepted.map(({ code, message }) => oneLine(`Accepted ${code}: ${message}`)),
];

/** Cuts a problem down to the places in this folder. */
function within(folder: string, problem: Problem): Problem {
  const isInside = (_: string, position: number): boolean => isWithin(problem.places[position] ?? '', folder);
  return { ...problem, places: problem.places.filter(isInside), keys: problem.keys.filter(isInside) };
}

async function checkMachine(
  run: Run,
  { accept = [], warn = [] }: { accept?: string[]; warn?: string[] },
): Promise<Outcome> {
  const { flags } = run;
  // Here --dir may name an agent's home so as not to keep it, which is no yes to reading it.
  const found = accept.length + warn.length > 0 ? [] : await storesAtStart(flags);
  const look = (): Promise<Verdict> => callHome(run, 'check', { found });
  let verdict = await look();
  for (const [codes, accepts] of [
    [accept, true],
    [warn, false],
  ] as const) {
    if (codes.length === 0) continue;
    const problems = [...verdict.problems, ...verdict.accepted]
      .filter(({ code }) => codes.includes(code))
      .map((problem) => (flags.dir === undefined ? problem : within(startOf(flags), problem)))
      .filter(({ keys }) => keys.length > 0);
    if (problems.length === 0)
      throw new KeeperError(
        'nothing-to-do',
        `There is no problem of the kind ${codes.join(' or ')}${flags.dir === undefined ? '' : ` in ${flags.dir}`}.`,
      );
    await callHome(run, 'acceptProblems', { problems, accepts });
    verdict = await look();
  }
  return { json: verdictJson(verdict), lines: () => verdictLines(verdict), troubled: !verdict.safe };
}

async function setUp(
  run: Run,
  { yes, scan, timer, mirror }: { yes?: boolean; scan?: string[]; timer: boolean; mirror?: string },
): Promise<Outcome> {
  const [start, found] = [startOf(run.flags), await storesAtStart(run.flags)];
  const isProject = found.some(({ root }) => path.dirname(root) === start) || existsSync(path.join(start, '.git'));
  const projects = [isProject ? start : homedir()];
  const plan = await callHome(run, 'previewSetup', {
    found,
    scan: scan?.map(withHome),
    projects,
    withTimer: timer,
    mirror: mirror && withHome(mirror),
  });
  const shown = [...plan.homes.map(({ habit }) => habit), ...describeSetup(plan)];
  const lines = [...new Set(shown)].flatMap((text) =>
    text.split('\n').map((line) => line.replace(/\S.*/, (words) => oneLine(words))),
  );
  const isAsked = !yes && canAsk();
  if (isAsked) process.stderr.write(`${lines.join('\n')}\n`);
  const isAgreed = yes ?? (isAsked && (await confirm('Keep every session on this machine?')));

  const done = isAgreed ? await callHome(run, 'setUp', { plan }) : undefined;
  const machine = await callHome(run, 'recallMachine', {});
  const verdict = done && (await callHome(run, 'check', {}));
  const status = await callHome(run, 'timerStatus', undefined);
  const secondPlace = await callHome(run, 'mirrorStatus', undefined);
  const json = {
    applied: isAgreed,
    stores: machine.stores.map(({ target: { store }, keepEverything }) => ({
      kind: store.kind,
      root: store.formerRoot ?? store.root,
      keepEverything,
    })),
    homes: plan.homes.map(({ root }) => root),
    folders: plan.folders,
    keepEverything: machine.keepEverything,
    timer: status,
    mirror: mirrorJson(secondPlace),
    copied: done?.copied ?? 0,
    ...(verdict && verdictJson(verdict)),
  };
  const before = isAsked ? [] : lines;
  if (!verdict)
    return {
      json,
      lines: () => before,
      summary: `Nothing was changed.${isAsked ? '' : ' Add --yes to do this.'}`,
      troubled: true,
    };
  return {
    json,
    lines: () => [
      ...before,
      '',
      oneLine(describeSetupDone(done.copied, done.timerProblem)),
      ...verdictLines(verdict),
      ...(secondPlace.folder === null
        ? ['', describeMirrorOffer(), 'To name one, run "session-keeper mirror FOLDER".']
        : []),
    ],
    // Neither a low disk nor a timer that was to be left off is a failure of this command.
    troubled: verdict.problems.some(({ code }) => code !== 'low-disk' && (timer || code !== 'timer-off')),
  };
}
