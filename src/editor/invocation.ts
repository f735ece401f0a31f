import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { KeeperError } from '../core/errors';
import { groupBy } from '../core/items';
import { formatSize } from '../core/sizes';
import type { Features } from '../keeper/records/features';
import type { Overview } from '../keeper/views/overview';
import type { Keeper } from './handles';
import { showingOwnerCommands } from './maintenance/owner-commands';
import type { StorageView } from './overview/view';
import type { VerdictWatch } from './protection/verdict-watch';
import type { SearchResults } from './search/results';
import { pickSessions, suits, type SessionPick } from './session-pick';
import type { StoreModel } from './stores/store-model';
import type { WorkspaceStores } from './stores/workspace-stores';
import { namesStores, subjectsOf, type Subject } from './subjects';
import type { TimerWatch } from './timer/watch';
import type { TranscriptView } from './transcript/view';
import type { SessionTree } from './tree';
import type { Messages } from './ui/messages';
import { chooseIfSeveral } from './ui/picks';
import { facts } from './ui/plain-text';

export interface Services {
  keeper: Keeper;
  stores: WorkspaceStores;
  tree: SessionTree;
  messages: Messages;
  transcripts: TranscriptView;
  results: SearchResults;
  storage: StorageView;
  timer: TimerWatch;
  verdicts: VerdictWatch;
  scheduler: { copyNow(): Promise<void> };
}

export interface Invocation extends Services {
  store: StoreModel;
  overview: Overview;
  /** The rows that it was run on, or the sessions that the user picked. */
  selection: Subject[];
  /** This store's share of those. */
  subjects: Subject[];
  wasPicked: boolean;
  /** What the user has answered, which also holds for the stores that follow. */
  answers: { reason?: string };
}

export interface StoreCommand {
  run(invocation: Invocation): unknown;
  /** It changes nothing in the store. A hidden command can still be invoked, so `invoke` and the keeper both check. */
  onlyReads?: true;
  needs?: keyof Features;
  picks?: SessionPick;
  /** On a row for several stores, it runs on each that passes this test too, and asks for none. */
  servesEach?(overview: Overview): boolean;
  /** The command also works on a store that is gone but has an archive. */
  servesLost?: boolean;
  /** Users run this on one row after another, so only the rows that it was run on are redrawn. */
  movesNothing?: boolean;
  /** If any stores pass this test, the picker offers only those. */
  prefers?(overview: Overview): boolean;
}

export const noHistory = (): KeeperError => new KeeperError('no-history', t`This workspace has no agent history yet.`);

/** For a change that spans stores. The keeper checks each store too. */
export function assertTrusted(): void {
  if (!vscode.workspace.isTrusted)
    throw new KeeperError('read-only', t`Nothing can be changed until you trust this workspace.`);
}

/** Runs a command on each store of its arguments, or else of what the user picks. */
export async function invoke(services: Services, command: StoreCommand, args: unknown[]): Promise<void> {
  const { stores, tree, messages } = services;
  await stores.found;
  const given = subjectsOf(args).filter(namesStores);
  if (given.length === 0 || given.some(({ root }) => !stores.byRoot(root))) await stores.others.list();
  const { picks } = command;
  const wasPicked = picks !== undefined && !given.some((subject) => picks.takesAnyRow ?? suits(picks, subject));
  const all = wasPicked ? await pickAmong(services, command, picks, given) : await withStores(stores, command, given);
  const answers = {};
  for (const [root, subjects] of groupBy(all, (subject) => subject.root)) {
    const store = storeAt(stores, root);
    if (!store.overview) await store.refresh();
    const { overview } = store;
    if (!overview) throw new KeeperError(store.errorCode, store.error ?? '');
    const refusal = refusalOf(command, overview);
    if (refusal) throw refusal;
    try {
      const invocation = { ...services, store, overview, selection: all, subjects, wasPicked, answers };
      await showingOwnerCommands(messages, () => command.run(invocation));
    } finally {
      if (!command.onlyReads) await store.refresh();
      if (command.movesNothing && all.some(({ key }) => key)) await tree.redraw(all.flatMap(({ id }) => id ?? []));
      else if (!command.onlyReads) await tree.catchUp();
    }
  }
}

export function storeAt(stores: WorkspaceStores, root: string): StoreModel {
  const store = stores.byRoot(root);
  if (!store) throw new KeeperError('no-store', t`This workspace has no store at ${root}.`);
  return store;
}

function refusalOf(command: StoreCommand, overview: Overview): KeeperError | undefined {
  if (!applies(command, overview))
    return new KeeperError('unsupported', t`That does not apply to the stores of ${overview.owner}.`);
  return command.onlyReads || overview.readOnly === null ? undefined : new KeeperError('read-only', overview.readOnly);
}

/** Lets the user pick from the stores of the rows that were given, or else from all that the sidebar lists. */
async function pickAmong(services: Services, command: StoreCommand, picks: SessionPick, given: Subject[]) {
  const { stores } = services;
  const named = given.flatMap(({ root, roots = [root] }) => roots.map((each) => storeAt(stores, each)));
  const more = picks.reachesAll ? await stores.others.readable() : command.servesLost ? stores.others.lost : [];
  const among = [...new Set(named.length > 0 ? named : [...stores.all, ...stores.others.inProject, ...more])];
  if (among.length === 0) throw noHistory();
  // If no store would take the choice, that is said before the user makes one.
  const refusals = among.map(({ overview }) => overview && refusalOf(command, overview));
  if (refusals[0] && refusals.every(Boolean)) throw refusals[0];
  return pickSessions(services, picks, among, (overview) => applies(command, overview));
}

/** Gives subjects that each name one store. A heading that is selected with such rows is passed over. */
async function withStores(stores: WorkspaceStores, command: StoreCommand, given: Subject[]): Promise<Subject[]> {
  const named = given.filter(({ root }) => root !== '');
  if (named.length > 0) return named.some(({ id }) => id) ? named.filter(({ id }) => id) : named;
  const among = given[0] ? stores.behind(given[0]) : stores.here;
  const able = among.filter(({ overview }) => !overview || applies(command, overview));
  const preferred = able.filter(({ overview }) => overview && command.prefers?.(overview));
  const served = given[0] ? preferred.filter(({ overview }) => overview && command.servesEach?.(overview)) : [];
  if (served.length > 0) return served.map(({ ref: { root } }) => ({ root }));
  const lost = command.servesLost ? stores.others.lost : [];
  const suitable = command.prefers ? [...preferred, ...lost] : [];
  return [{ root: await pickStore([suitable, able, lost].find(({ length }) => length > 0) ?? among) }];
}

function applies({ needs }: StoreCommand, { features }: Overview): boolean {
  return needs === undefined || (needs === 'parts' ? features.parts.length > 0 : Boolean(features[needs]));
}

async function pickStore(among: readonly StoreModel[]): Promise<string> {
  if (among.length === 0) throw noHistory();
  const choices = among.map(({ ref: { name, root, recordsId }, overview }) => {
    const size = recordsId === undefined ? formatSize(overview?.storeBytes ?? null) : t`archive only`;
    return {
      label: name,
      description: overview && facts(overview.owner !== name && overview.owner, size),
      detail: root,
      root,
    };
  });
  return (await chooseIfSeveral(choices, { placeHolder: t`Which store?` })).root;
}

/** A selection may hold rows of the trash or the archive too, which are not sessions in the store. */
export const namedSessions = ({ subjects }: Invocation): string[] =>
  subjects.flatMap(({ id, batch, generation }) =>
    id !== undefined && batch === undefined && generation === undefined ? id : [],
  );

export const idsOf = ({ subjects }: Invocation): string[] => subjects.flatMap(({ id }) => id ?? []);

export function sessionIds(invocation: Invocation): [string, ...string[]] {
  const [first, ...others] = namedSessions(invocation);
  if (first === undefined)
    throw new KeeperError('missing', t`Nothing was done, because that session is no longer in the store.`);
  return [first, ...others];
}

/** After a change that may have added stores, or touched any of them. */
export async function showNews({ stores, verdicts }: Services, { fresh = true } = {}): Promise<void> {
  await stores.others.listAgain();
  await stores.refresh({ fresh });
  await verdicts.refresh();
}
