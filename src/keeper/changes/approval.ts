import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { parse, type ParseError } from 'jsonc-parser';
import * as z from 'zod';
import { SNOOZE_MS, snoozeEndOf } from '../../core/advice';
import { errorCode, errorSentence, KeeperError } from '../../core/errors';
import { isSamePolicy, isTighter, loosest, type Policy } from '../../core/policy';
import { describeAutoPrune, type Schedule } from '../../core/schedule';
import { MIB } from '../../core/sizes';
import { isoTime } from '../../core/times';
import type { AutoPrune, SettingsField } from '../../stores/abilities';
import { decodeText, readBytes, realPathOf, statOf } from '../../system/files';
import { isTooDeep, nestedTooDeeply } from '../../system/nesting';
import { withHome } from '../../system/probes';
import { markStore } from '../identity/relink';
import { shareEstimate } from '../library/estimate';
import { policyOf, type Context } from '../records/context';
import { recaller } from '../records/learning';
import { assertWritable, tryUnderLock, withStoreLock } from '../records/locking';

/** `approve` accepts the limits where an administrator has turned auto-prune on. */
export type Answer = 'on' | 'off' | 'later' | 'approve';

const managedSchema = z.object({ autoPrune: z.unknown().optional() });

function managedFile(): string {
  const usual =
    process.platform === 'win32'
      ? path.join(process.env.ProgramData ?? 'C:\\ProgramData', 'session-keeper')
      : '/etc/session-keeper';
  return path.join(withHome(process.env.SESSION_KEEPER_MANAGED_DIR?.trim() || usual), 'config.json');
}

/** People edit this file, so comments and trailing commas are allowed. A malformed file is reported and ignored. */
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

const managedAnswer = (): unknown => readManaged().answer;

export const managedProblem = (): string | null => readManaged().problem ?? null;

export function autoPruneOf(context: Context): AutoPrune {
  const ours = recordedAnswer(context);
  const owners = context.store.ownAutoPrune?.read(context.now, recaller(context.records.catalog));
  if (!owners) return ours;
  // If the agent prunes by itself, its setting decides. Our record can only stop us from asking.
  const snoozedUntil = owners.snoozedUntil ?? ours.snoozedUntil;
  return { ...owners, undecided: owners.undecided && ours.undecided, snoozedUntil };
}

export const describeSchedule = ({ store, records }: Context, schedule: Schedule, policy: Policy): string =>
  store.ownAutoPrune?.describe(recaller(records.catalog)) ?? describeAutoPrune(schedule, store.describePolicy(policy));

function recordedAnswer({ records, now }: Context): AutoPrune {
  const managed = managedAnswer();
  if (managed !== undefined)
    return { on: managed === true, origin: 'administrator', undecided: false, snoozedUntil: null };
  try {
    const { autoPrune, snoozedUntil } = records.answers.read() ?? {};
    const undecided = autoPrune === undefined;
    return {
      on: autoPrune === true,
      origin: undecided ? 'default' : 'user',
      undecided,
      snoozedUntil: snoozeEndOf(Date.parse(snoozedUntil ?? ''), now),
    };
  } catch (error) {
    return { on: false, origin: 'default', undecided: false, snoozedUntil: null, problem: errorSentence(error) };
  }
}

const managedRefusal = (): KeeperError =>
  new KeeperError('managed', t`An administrator controls auto-prune on this machine, in ${managedFile()}.`);

/** A command-line approval keeps `by: 'cli'`, or the editor would replace its limits with the defaults. */
function approvalOf({ target, records }: Context, policy: Policy) {
  const by = records.answers.read()?.approved?.by === 'cli' ? 'cli' : target.frontEnd;
  return { policy, by, at: isoTime(Date.now()) };
}

/**
 * `on` also approves the current policy, so a front end must show that first. If the agent prunes by itself, the answer
 * goes into its settings, unless `privately` is set.
 */
export async function answer(
  context: Context,
  { given, privately }: { given: Answer; privately?: boolean },
): Promise<AutoPrune> {
  if (given !== 'approve' && managedAnswer() !== undefined) throw managedRefusal();
  if (given === 'on' || given === 'approve') return approve(context, policyOf(context));
  const until = context.now + SNOOZE_MS;
  // In an untrusted workspace the answer goes into our own records, so that we can still stop asking.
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
  // Only after Later will the agent ask again.
  if (own && given === 'later') await shareEstimate(context);
  return readBack(context, (saved) => (given === 'off' ? !saved.on : saved.snoozedUntil !== null));
}

/** Turns auto-prune on under this policy. If an administrator has turned it on, only records the approval. */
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
  await markStore(context);
  return readBack(context, (saved) => saved.on);
}

function readBack(context: Context, matches: (saved: AutoPrune) => boolean): AutoPrune {
  const saved = autoPruneOf(context);
  if (matches(saved)) return saved;
  const file = context.store.ownAutoPrune ? context.store.ownSettings?.file : context.records.answers.path;
  throw new KeeperError('not-saved', t`Auto-prune did not change, although your answer was written to ${file ?? ''}.`);
}

export function isApproved({ records, store }: Context, policy: Policy): boolean {
  const approved = records.answers.peek()?.approved;
  // Until the records have followed a store that moved, we do not know whether the approval follows too.
  const isHere = (records.identity.peek()?.store.root ?? store.ref.root) === store.ref.root;
  return approved !== undefined && !approved.lapsed && isHere && !isTighter(policy, approved.policy);
}

/** Copies limits raised in the editor into the approved policy, which is the only one that a cron job reads. */
export async function loosenApproval(context: Context, policy: Policy): Promise<void> {
  const loosened = () => {
    const approved = context.records.answers.peek()?.approved;
    const looser = approved && loosest(approved.policy, { ...approved.policy, ...policy });
    return approved && looser && !isSamePolicy(looser, approved.policy) ? { ...approved, policy: looser } : undefined;
  };
  if (context.target.frontEnd !== 'editor' || !context.target.trusted || !statOf(context.store.ref.root) || !loosened())
    return;
  await tryUnderLock(context, () => {
    const approved = loosened();
    if (approved) context.records.answer({ approved });
  });
}

/** Applies any `changes` to the agent's own retention settings, and returns those settings. */
export async function configure(
  context: Context,
  { changes = {} }: { changes?: Record<string, unknown> },
): Promise<{ file: string; fields: SettingsField[] }> {
  const { ownSettings, owner } = context.store;
  if (!ownSettings?.fields) throw new KeeperError('unsupported', t`The limits for ${owner} are not edited here.`);
  if (Object.keys(changes).length > 0) {
    assertWritable(context);
    await withStoreLock(context, () => ownSettings.save?.(changes));
  }
  return { file: ownSettings.file, fields: ownSettings.fields() };
}
