import { realpath } from 'node:fs/promises';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { KeeperError } from '../../core/errors';
import { paragraphs } from '../../core/wording/layout';
import { describeFreshStart, describeRelink } from '../../core/wording/summaries';
import type { StoreRef } from '../../stores/store';
import { PlainHandle, type StoreHandle } from '../handles';
import { assertTrusted, type Invocation, type Services } from '../invocation';
import { targetFor } from '../settings';
import { nothingToDo } from '../ui/messages';
import { choose } from '../ui/picks';

/** Asks which open store or folder a store that is gone has become. */
export async function pickNewHome({ keeper, stores, store: { ref } }: Invocation, question: string) {
  const homes: StoreHandle[] = stores.own.filter((each) => each.ref.kind === ref.kind);
  for (const { name, uri } of vscode.workspace.workspaceFolders ?? []) {
    const root = path.join(await realpath(uri.fsPath), path.basename(ref.root));
    // Only a store that has an archive can be used before its agent has made its folder.
    if (stores.byRoot(ref.root)?.overview?.features.restores && !homes.some((home) => home.ref.root === root))
      homes.push(new PlainHandle(keeper, targetFor({ kind: ref.kind, root, name }, uri)));
  }
  if (homes.length === 0)
    throw new KeeperError('no-project', t`${ref.name} is no longer where it was. Open the folder where it is now.`);
  const rows = homes.map((home) => ({ label: home.ref.name, detail: path.dirname(home.ref.root), home }));
  return (await choose(rows, { title: t`${ref.name} is no longer where it was`, placeHolder: question })).home;
}

async function join({ stores, messages }: Services, into: StoreHandle, from: StoreRef): Promise<void> {
  messages.info(describeRelink(from.formerRoot ?? from.root, await into.call('relink', { from })));
  await stores.refresh();
}

export async function relink(invocation: Invocation): Promise<void> {
  const { ref } = invocation.store;
  if (ref.recordsId === undefined) throw nothingToDo(t`${ref.name} is still where it was.`);
  const into = await pickNewHome(invocation, t`Which project is it now?`);
  const detail = t`It gets the archive, pins and choices of ${ref.formerRoot ?? ref.root}. They cannot be separated again.`;
  await invocation.messages.confirm(t`Relink ${ref.name} to ${into.ref.name}?`, detail, t`Relink`);
  await join(invocation, into, ref);
}

/** Returns false if the data folder is not missing. */
export async function giveUpDataFolder({ keeper, messages, stores }: Services): Promise<boolean> {
  const { missing } = await keeper.call('giveUpDataFolder', { apply: false });
  if (missing === null) return false;
  assertTrusted();
  const detail = t`A new, empty one is made in its place, and the old pins and choices no longer protect any session.`;
  await messages.confirm(t`Go on without the data folder?`, paragraphs(missing, detail), t`Start Afresh`);
  await keeper.call('giveUpDataFolder', { apply: true });
  await stores.refresh();
  messages.info(describeFreshStart());
  return true;
}

export async function startAfresh({ store, messages, overview }: Invocation): Promise<void> {
  if (overview.missingRecords === null) throw nothingToDo(t`No record of ${store.ref.name} is missing.`);
  const detail = t`The pins and choices in them will no longer protect its sessions.`;
  const question = t`Go on without the missing records of ${store.ref.name}?`;
  await messages.confirm(question, paragraphs(overview.missingRecords, detail), t`Start Afresh`);
  await store.call('startAfresh', undefined);
  messages.info(describeFreshStart());
}

/** Asks about each store that looks like one that is gone. Any answer, or closing the question, settles it. */
export function offerRelinks(services: Services): vscode.Disposable {
  const asked = new Set<string | undefined>();
  return services.stores.onDidChange(() => {
    for (const store of services.stores.all) {
      const from = store.overview?.readOnly === null && store.overview.relinkOffer;
      if (!from || asked.has(from.recordsId)) continue;
      asked.add(from.recordsId);
      const decline = () => store.call('declineRelink', { from });
      services.messages.warn(
        t`Is ${store.ref.name} the project that was at ${path.dirname(from.root)}? Relink gives it that project's archive, pins and choices.`,
        { [t`Relink`]: () => join(services, store, from), [t`No`]: decline },
        { onDismissed: decline },
      );
    }
  });
}
