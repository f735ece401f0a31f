import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { parse, type ParseError } from 'jsonc-parser';
import * as z from 'zod';
import { SNOOZE_MS } from '../../core/advice';
import { errorCode, errorSentence, KeeperError } from '../../core/errors';
import { isSamePolicy, isTighter, loosest, type Policy } from '../../core/policy';
import { describeAutoPrune, type Schedule } from '../../core/schedule';
import { MIB } from '../../core/sizes';
import { isoTime } from '../../core/times';
import type { AutoPrune } from '../../stores/abilities';
import { decodeText, readBytes, realPathOf, statOf } from '../../system/files';
import { isTooDeep, nestedTooDeeply } from '../../system/nesting';
import { policyOf, type Context } from '../context';
import { assertWritable, ifConvenient, withStoreLock } from '../locking';

/** `approve` accepts the limits where an administrator has turned auto-prune on. */
export type Answer = 'on' | 'off' | 'later' | 'approve';

const managedSchema = z.object({ autoPrune: z.unknown().optional() });

function managedFile(): string {
  const usual =
    process.platform === 'win32'
      ? path.join(process.env.ProgramData ?? 'C:\\ProgramData', 'session-keeper')
      : '/etc/session-keeper';
  return path.join(process.env.SESSION_KEEPER_MANAGED_DIR?.trim() || usual, 'config.json');
}

/** People write this file, so comments and trailing commas are fine. A malformed one fixes nothing, and is named. */
function readManaged(): { answer?: unknown; problem?: string } {
  const file = managedFile();
  try {
    const errors: ParseError[] = [];
    const text = decodeText(readBytes(realPathOf(file), MIB));
    if (isTooDeep(text)) throw nestedTooDeeply(file);
    const data: unknown = parse(text, errors, { allowTrailingComma: true });
    const parsed = errors.length === 0 ? managedSchema.safeParse(data).data : undefined;
    return parsed ? { answer: parsed.autoPrune } : { problem: t`${file} is ignored, since it is not a JSON object.` };
  } catch (error) {
    return errorCode(error) === 'ENOENT' ? {} : { problem: errorSentence(error) };
  }
}

/** `undefined` unless an administrator has fixed the answer. */
const managedAnswer = (): unknown => readManaged().answer;

export const managedProblem = (): string | null => readManaged().problem ?? null;

export function autoPruneOf(context: Context): AutoPrune {
  const ours = recordedAnswer(context);
  const owners = context.store.ownAutoPrune?.read(context.now);
  // Our own record can silence the question for such a store, but only the owner's setting says what happens.
  return owners
    ? {
        ...owners,
        undecided: owners.undecided && ours.undecided,
        snoozedUntil: owners.snoozedUntil ?? ours.snoozedUntil,
      }
    : ours;
}

/** What auto-prune would do under this policy. */
export const describeSchedule = ({ store }: Context, schedule: Schedule, policy: Policy): string =>
  store.ownAutoPrune?.describe(policy) ?? describeAutoPrune(schedule, store.describePolicy(policy));

function recordedAnswer({ records, now }: Context): AutoPrune {
  const managed = managedAnswer();
  if (managed !== undefined)
    return { on: managed === true, origin: 'administrator', undecided: false, snoozedUntil: null };
  try {
    const { autoPrune, snoozedUntil } = records.answers.read() ?? {};
    const snoozeEnd = Date.parse(snoozedUntil ?? '');
    const undecided = autoPrune === undefined;
    return {
      on: autoPrune === true,
      origin: undecided ? 'default' : 'user',
      undecided,
      snoozedUntil: now < snoozeEnd ? snoozeEnd : null,
    };
  } catch (error) {
    return { on: false, origin: 'default', undecided: false, snoozedUntil: null, problem: errorSentence(error) };
  }
}

const managedRefusal = (): KeeperError =>
  new KeeperError('managed', t`An administrator controls auto-prune on this machine, in ${managedFile()}.`);

/** One that was built on a command-line approval stays such, or its limits would fall back to the settings' defaults. */
function approvalOf({ target, records }: Context, policy: Policy) {
  const by = records.answers.read()?.approved?.by === 'cli' ? 'cli' : target.frontEnd;
  return { policy, by, at: isoTime(Date.now()) };
}

/**
 * `on` also approves the policy in force, so a front end shows that first. An owner that prunes by itself gets the
 * answer in its own settings, unless it is given `privately`.
 */
export async function answer(
  context: Context,
  { given, privately }: { given: Answer; privately?: boolean },
): Promise<AutoPrune> {
  if (given !== 'approve' && managedAnswer() !== undefined) throw managedRefusal();
  if (given === 'on' || given === 'approve') return approve(context, policyOf(context));
  const until = context.now + SNOOZE_MS;
  // In an untrusted workspace we can still stop asking.
  const own =
    privately || (!context.target.trusted && autoPruneOf(context).undecided) ? undefined : context.store.ownAutoPrune;
  if (own) assertWritable(context);
  await withStoreLock(context, () => {
    if (!own)
      context.records.answer(
        given === 'off' ? { autoPrune: false, snoozedUntil: undefined } : { snoozedUntil: isoTime(until) },
      );
    else if (given === 'off') own.save(false);
    else own.snooze(until);
  });
  return readBack(context, (saved) => (given === 'off' ? !saved.on : saved.snoozedUntil !== null));
}

/** Turns auto-prune on under this policy. Where an administrator has turned it on, only the approval is the user's. */
export async function approve(context: Context, policy: Policy): Promise<AutoPrune> {
  const managed = managedAnswer();
  if (managed !== undefined && managed !== true) throw managedRefusal();
  assertWritable(context);
  const { ownSettings, ownAutoPrune } = context.store;
  if (ownSettings && !isSamePolicy(policy, context.store.parsePolicy(ownSettings.read().limits)))
    throw new KeeperError('usage', t`This store's limits are those in ${ownSettings.file}. Change them there.`);
  if (ownAutoPrune) {
    await withStoreLock(context, () => ownAutoPrune.save(true));
    return readBack(context, (saved) => saved.on);
  }
  const answers = {
    approved: approvalOf(context, policy),
    ...(!managed && { autoPrune: true, snoozedUntil: undefined }),
  };
  await withStoreLock(context, () => context.records.answer(answers));
  return readBack(context, (saved) => saved.on);
}

function readBack(context: Context, matches: (saved: AutoPrune) => boolean): AutoPrune {
  const saved = autoPruneOf(context);
  if (matches(saved)) return saved;
  const file = context.store.ownAutoPrune ? context.store.ownSettings?.file : context.records.answers.path;
  throw new KeeperError('not-saved', t`The answer did not take effect: ${file ?? ''}`);
}

export function isApproved({ records }: Context, policy: Policy): boolean {
  const approved = records.answers.peek()?.approved;
  return approved !== undefined && !isTighter(policy, approved.policy);
}

/** A limit raised in the editor protects at once, also from a cron job that knows only the approved policy. */
export async function loosenApproval(context: Context, policy: Policy): Promise<void> {
  const loosened = () => {
    const approved = context.records.answers.peek()?.approved;
    const looser = approved && loosest(approved.policy, { ...approved.policy, ...policy });
    return approved && looser && !isSamePolicy(looser, approved.policy) ? { ...approved, policy: looser } : undefined;
  };
  if (context.target.frontEnd !== 'editor' || !context.target.trusted || !statOf(context.store.ref.root) || !loosened())
    return;
  await ifConvenient(context, () => {
    const approved = loosened();
    if (approved) context.records.answer({ approved });
  });
}
