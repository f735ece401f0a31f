import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { parse, type ParseError } from 'jsonc-parser';
import * as z from 'zod';
import { SNOOZE_MS } from '../core/advice';
import { errorCode, errorSentence, KeeperError } from '../core/errors';
import { isSamePolicy, isTighter, loosest, type Policy } from '../core/policy';
import { MIB } from '../core/sizes';
import { isoTime } from '../core/times';
import { decodeText, readBytes, realPathOf, statOf } from '../system/files';
import { policyOf, type Context } from './context';
import { assertWritable, ifConvenient, withStoreLock } from './locking';

export type Answer = 'on' | 'off' | 'later';

export interface AutoPrune {
  on: boolean;
  origin: 'default' | 'user' | 'administrator';
  /** False also where our record cannot be read: then we never ask. */
  undecided: boolean;
  snoozedUntil: number | null;
}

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
    const data: unknown = parse(decodeText(readBytes(realPathOf(file), MIB)), errors, { allowTrailingComma: true });
    const parsed = errors.length === 0 ? managedSchema.safeParse(data).data : undefined;
    return parsed ? { answer: parsed.autoPrune } : { problem: t`${file} is ignored, since it is not a JSON object.` };
  } catch (error) {
    return errorCode(error) === 'ENOENT' ? {} : { problem: errorSentence(error) };
  }
}

/** `undefined` unless an administrator has fixed the answer. */
const managedAnswer = (): unknown => readManaged().answer;

export const managedProblem = (): string | null => readManaged().problem ?? null;

export function autoPruneOf({ records, now }: Context): AutoPrune {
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
  } catch {
    return { on: false, origin: 'default', undecided: false, snoozedUntil: null };
  }
}

const managedRefusal = (): KeeperError =>
  new KeeperError('managed', t`An administrator controls auto-prune on this machine, in ${managedFile()}.`);

/** One that was built on a command-line approval stays such, or its limits would fall back to the settings' defaults. */
function approvalOf({ target, records }: Context, policy: Policy) {
  const by = records.answers.read()?.approved?.by === 'cli' ? 'cli' : target.frontEnd;
  return { policy, by, at: isoTime(Date.now()) };
}

/** `on` also approves the policy in force, so a front end shows that first. */
export async function answer(context: Context, { given }: { given: Answer }): Promise<AutoPrune> {
  if (managedAnswer() !== undefined) throw managedRefusal();
  if (given === 'on') return approve(context, policyOf(context));
  const answers =
    given === 'off'
      ? { autoPrune: false, snoozedUntil: undefined }
      : { snoozedUntil: isoTime(context.now + SNOOZE_MS) };
  await withStoreLock(context, () => context.records.answer(answers));
  return readBack(context, (saved) => (given === 'off' ? !saved.on : saved.snoozedUntil !== null));
}

/** Turns auto-prune on under this policy. Where an administrator has turned it on, only the approval is the user's. */
export async function approve(context: Context, policy: Policy): Promise<AutoPrune> {
  const managed = managedAnswer();
  if (managed !== undefined && managed !== true) throw managedRefusal();
  assertWritable(context);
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
  throw new KeeperError('not-saved', t`The answer did not take effect: ${context.records.answers.path}`);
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
