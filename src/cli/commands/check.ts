import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { Command, Option } from '@commander-js/extra-typings';
import { KeeperError } from '../../core/errors';
import { sentences } from '../../core/text';
import { timeOrNull } from '../../core/times';
import { PROBLEM_CODES, type Problem, type Verdict } from '../../core/verdict';
import type { Lines } from '../../core/wording/layout';
import { describeMirrorOffer } from '../../core/wording/mirror';
import { describeSetup, describeSetupDone } from '../../core/wording/setup';
import { goesWithContainer } from '../../system/container';
import { isWithin, withHome } from '../../system/probes';
import { callHome, type Run } from '../calling';
import { canAsk, confirm } from '../confirm';
import { startOf, storesAtStart } from '../find-store';
import { pick, safeLines, type Outcome } from '../output';
import { anywhere } from '../running';
import { mirrorJson } from './mirror';

const codesFlag = <F extends string>(flag: F, meaning: string) => new Option(flag, meaning).choices(PROBLEM_CODES);

export const check = new Command('check')
  .description('say whether all history on this machine is safe, and exit with 1 if not')
  .addOption(codesFlag('--accept <code...>', 'stop reporting these problems; with --dir, only those there'))
  .addOption(codesFlag('--warn <code...>', 'report accepted problems again'))
  .action(anywhere(checkMachine));

export const setup = new Command('setup')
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

export const verdictJson = (verdict: Verdict) => ({
  ...pick(verdict, 'safe', 'summary', 'sessions', 'kept'),
  problems: verdict.problems.map(problemJson),
  accepted: verdict.accepted.map(problemJson),
  checkedAt: timeOrNull(verdict.checkedAt),
});

export const verdictLines = ({ summary, problems, accepted }: Verdict): Lines => [
  `${summary}.`,
  problems.map(({ code, message, fix }) => ['', `${code}: ${message}`, `  Fix: ${fix}`]),
  problems.length > 0 && ['', 'To live with a problem, run "session-keeper check --accept" with its code.'],
  accepted.map(({ code, message }) => `Accepted ${code}: ${message}`),
];

/** Cuts a problem down to the places in this folder. */
function within(folder: string, problem: Problem): Problem {
  const isInside = (_: string, position: number): boolean => isWithin(problem.places[position] ?? '', folder);
  return { ...problem, places: problem.places.filter(isInside), keys: problem.keys.filter(isInside) };
}

async function checkMachine(run: Run, { accept, warn }: { accept?: string[]; warn?: string[] }): Promise<Outcome> {
  if (accept) await answer(run, accept, true);
  if (warn) await answer(run, warn, false);
  // With an answer, --dir may name an agent's home so as not to keep it, which is no yes to reading it.
  const verdict = await callHome(run, 'check', { found: (accept ?? warn) ? [] : await storesAtStart(run.flags) });
  return { json: verdictJson(verdict), lines: verdictLines(verdict), troubled: !verdict.safe };
}

async function answer(run: Run, codes: string[], accepts: boolean): Promise<void> {
  const { dir } = run.flags;
  const verdict = await callHome(run, 'check', { found: [] });
  const problems = [...verdict.problems, ...verdict.accepted]
    .filter(({ code }) => codes.includes(code))
    .map((problem) => (dir === undefined ? problem : within(startOf(run.flags), problem)))
    .filter(({ keys }) => keys.length > 0);
  const where = dir === undefined ? '' : ` in ${dir}`;
  if (problems.length === 0)
    throw new KeeperError('nothing-to-do', `There is no problem of the kind ${codes.join(' or ')}${where}.`);
  await callHome(run, 'acceptProblems', { problems, accepts });
}

async function setUp(run: Run, given: { yes?: boolean; scan?: string[]; timer: boolean; mirror?: string }) {
  const { yes, scan, timer, mirror } = given;
  const [start, found] = [startOf(run.flags), await storesAtStart(run.flags)];
  const isProject = found.some(({ root }) => path.dirname(root) === start) || existsSync(path.join(start, '.git'));
  const projects = [isProject ? start : homedir()];
  const places = { scan: scan?.map(withHome), mirror: mirror && withHome(mirror) };
  const plan = await callHome(run, 'previewSetup', { ...places, found, projects, withTimer: timer });
  const habits = [...new Set(plan.homes.map(({ habit }) => habit))];
  const lines = safeLines([habits, describeSetup(plan, goesWithContainer(plan.dataFolder))]);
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
  const before = !isAsked && lines;
  const unchanged = sentences('Nothing was changed.', !isAsked && 'Add --yes to do this.');
  if (!verdict) return { json, lines: before, summary: unchanged, troubled: true };
  const offer = secondPlace.folder === null && [
    '',
    describeMirrorOffer(),
    'To name one, run "session-keeper mirror FOLDER".',
  ];
  return {
    json,
    lines: [before, '', describeSetupDone(done.copied, done.timerProblem), verdictLines(verdict), offer],
    // Neither a low disk nor a timer that was to be left off is a failure of this command.
    troubled: verdict.problems.some(({ code }) => code !== 'low-disk' && (timer || code !== 'timer-off')),
  };
}
