import { createHash } from 'node:crypto';
import { t } from '@vscode/l10n';
import { errorCode, errorSentence } from '../../core/errors';
import type { Session } from '../../core/items';
import { isWorkAtRisk, isWorkWithoutCopy } from '../../core/plan';
import { sentences } from '../../core/text';
import { earliest, HOUR } from '../../core/times';
import { bareState, type Fault, type StoreState } from '../../core/verdict';
import { describeUnavailable } from '../../core/wording/summaries';
import { copyCount, sessionCount } from '../../core/wording/words';
import { statOf } from '../../system/files';
import { copiesOf, isDamaged } from '../archive/copies';
import { dueForCopy, isSessionId, keepsEverything, uncopyableAmong } from '../archive/wanted';
import { autoPruneOf } from '../changes/approval';
import { holdsAnything } from '../identity/kinship';
import { missingRecordsOf } from '../identity/missing';
import { isOutOfReach } from '../identity/signs';
import { standingCopyFailures } from '../keeping/failures';
import { otherHistoryDue } from '../keeping/other-history';
import type { Survey } from '../library/survey';
import type { Context } from '../records/context';
import { featuresOf } from '../records/features';

/** The timer and the editor copy every 15 minutes, so work that has waited this long is overdue. */
const WAITING_MS = HOUR;

const isRecent = (time: number | null, now: number): boolean => time !== null && now - time < WAITING_MS;

const markOf = (names: readonly string[]): string =>
  createHash('sha1').update(names.toSorted().join('\n')).digest('hex').slice(0, 8);

/** A warning would only nag where nothing can save the work, or where the user has asked the agent to prune. */
export function ownerMayDelete(context: Context): boolean {
  const [{ on, origin }, { savesAtRisk, archives, prunesItself }] = [autoPruneOf(context), featuresOf(context.store)];
  const deservesWarning = savesAtRisk || (prunesItself ? on && origin === 'default' : archives);
  return !deservesWarning || (context.records.answers.peek()?.ownerMayDelete ?? false);
}

/** The first of our records of this store that is missing or cannot be read. */
function recordFaults(context: Context): Fault[] {
  const { records, store } = context;
  try {
    const missing = missingRecordsOf(context);
    if (missing) throw missing;
    for (const file of [records.identity, records.answers, records.spared]) file.read();
    records.pins();
    copiesOf(records);
    return [];
  } catch (error) {
    const message = errorSentence(error);
    return errorCode(error) === 'missing-records'
      ? [{ code: 'missing-records', message, remedy: 'startAfresh', place: store.ref.root }]
      : [{ code: 'damaged-record', message, remedy: 'reveal', place: records.folder }];
  }
}

/** What should have a copy and has none, because copying `failed` or it is `uncopyable`. `overdue` is history that is no session. */
function setbacksOf(context: Context, { sessions, copiesById }: Survey, due: Session[]) {
  const others = otherHistoryDue(context, copiesById);
  const readOnly = due.length > 0 ? context.store.readOnlyCause() : null;
  const failed =
    readOnly === null
      ? standingCopyFailures(context, [...due, ...others], copiesById)
      : { ids: due.map(({ id }) => id), message: readOnly };
  const overdue = others.filter(({ id, updatedAt }) => !failed.ids.includes(id) && !isRecent(updatedAt, context.now));
  return { failed, uncopyable: uncopyableAmong(context, sessions), overdue };
}

function copyFaults(
  context: Context,
  { copiesById, passedOver = [] }: Survey,
  { failed, uncopyable, overdue }: ReturnType<typeof setbacksOf>,
): Fault[] {
  const { store, records } = context;
  const { root: place, name } = store.ref;
  const damaged = [...copiesById.values()].flat().filter(isDamaged);
  const failedSessions = failed.ids.filter((id) => isSessionId(context, id)).length;
  const faults: (Fault | false)[] = [
    !statOf(place) &&
      isOutOfReach(records) &&
      holdsAnything(records) && { code: 'unavailable', message: describeUnavailable(store.ref), remedy: 'drop', place },
    damaged.length > 0 && {
      code: 'damaged-copy',
      message: sentences(t`${name} has ${copyCount(damaged.length)} damaged or missing.`, damaged[0]?.problem),
      remedy: 'verify',
      place,
      count: damaged.length,
      mark: markOf(damaged.map(({ file }) => file)),
    },
    failed.ids.length > 0 && {
      code: 'copy-failed',
      message: sentences(
        failedSessions > 0
          ? t`${sessionCount(failedSessions)} of ${name} could not be copied.`
          : t`Some history of ${name} could not be copied.`,
        failed.message,
      ),
      remedy: 'copyNow',
      place,
      mark: markOf(failed.ids),
    },
    uncopyable[0] !== undefined && {
      code: 'unreadable',
      message: sentences(
        t`${sessionCount(uncopyable.length)} of ${name} cannot be read or copied.`,
        uncopyable[0].problem,
      ),
      remedy: 'reveal',
      place,
      mark: markOf(uncopyable.map(({ id }) => id)),
    },
    overdue[0] !== undefined && {
      code: 'overdue',
      message: t`The copy of "${store.titleOf(overdue[0].id)}" in ${name} is overdue.`,
      remedy: 'copyNow',
      place,
      mark: 'other history',
    },
    passedOver[0] !== undefined && {
      code: 'passed-over',
      message: sentences(
        passedOver[0].message,
        passedOver.length > 1 && t`${passedOver.length - 1} more in ${name} were passed over.`,
      ),
      remedy: 'reveal',
      place: passedOver[0].path,
      mark: markOf(passedOver.map(({ path }) => path)),
    },
  ];
  return faults.filter((fault) => fault !== false);
}

export function storeStateOf(context: Context, surveyed: Survey): StoreState {
  const { store, records, now } = context;
  const state = { ...bareState(store.ref, store.owner), faults: recordFaults(context) };
  // Its history is no conversation, and cannot be kept.
  if (!store.archiving) return state;

  const { sessions, copiesById, library } = surveyed;
  const due = dueForCopy(context, sessions, copiesById);
  const setbacks = setbacksOf(context, surveyed, due);
  const failedIds = new Set([...setbacks.failed.ids, ...setbacks.uncopyable.map(({ id }) => id)]);
  const dueIds = new Set(due.map(({ id }) => id));
  const work = sessions.filter(({ holdsWork }) => holdsWork);
  const behind = work.filter((session) => isWorkWithoutCopy(session) || dueIds.has(session.id));
  // A session that is open may have an old date although it is being written, so there a recent copy counts too.
  const isBusy = ({ id, state, updatedAt }: Session): boolean =>
    isRecent(updatedAt, now) ||
    (state === 'live' && isRecent(Date.parse(copiesById.get(id)?.[0]?.label?.archivedAt ?? ''), now));
  const isWaiting = (session: Session): boolean =>
    dueIds.has(session.id) && !failedIds.has(session.id) && !isWorkAtRisk(session) && isBusy(session);
  const uncopied = behind.filter((session) => !isWaiting(session));
  const failed = uncopied.filter(({ id }) => failedIds.has(id)).length;
  const sound = [...copiesById.values()].flat().filter(({ problem }) => problem === null);
  const onlyArchived = new Set(sound.flatMap(({ id }) => (library.session(id) || !isSessionId(context, id) ? [] : id)));
  return {
    ...state,
    keeps: keepsEverything(context) && statOf(store.ref.root) !== undefined,
    isOptedOut: records.answers.peek()?.keepEverything === false,
    ownerMayDelete: ownerMayDelete(context),
    kept: work.length - behind.length + onlyArchived.size,
    waiting: behind.length - uncopied.length,
    failed,
    uncopied: uncopied.length - failed,
    atRisk: uncopied.filter(isWorkAtRisk).length,
    deletesAt: earliest(uncopied.map(({ deletesAt, risk }) => deletesAt ?? (risk === null ? null : 0))),
    checkedAt: earliest(sound.map(({ verifiedAt, label }) => verifiedAt ?? (label && Date.parse(label.archivedAt)))),
    faults: [...state.faults, ...copyFaults(context, surveyed, setbacks)],
  };
}
