import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { oneLine } from '../../core/text';
import { formatLocalTime } from '../../core/times';
import { formatCount } from '../../core/wording/words';
import type { Hit } from '../../keeper/search';
import { withoutIcons } from '../ui/plain-text';
import { callerFromSettings } from '../settings';
import { handleFor } from '../stores/store-model';
import type { Services } from '../invocation';
import { trySample } from '../stores/sample';

const HITS = 40;
/** While the index is being built, what it already has is searched this often. */
const PARTIAL_EVERY_MS = 1000;

type HitItem = vscode.QuickPickItem & { hit?: Hit; isSample?: boolean };

function itemOf(hit: Hit): HitItem {
  const { title, snippet, target, updatedAt, turn, archived } = hit;
  const date = updatedAt !== null && formatLocalTime(updatedAt).slice(0, 10);
  return {
    label: `$(${archived ? 'archive' : 'comment-discussion'}) ${withoutIcons(oneLine(title, 48))}`,
    description: withoutIcons(
      [target.store.name, date, turn > 0 && t`turn ${turn}`, archived && t`archived`].filter(Boolean).join(' · '),
    ),
    detail: withoutIcons(snippet),
    alwaysShow: true,
    hit,
  };
}

export async function searchSessions(services: Services, initial: string): Promise<void> {
  const { client, stores, messages, transcripts } = services;
  await stores.found;
  const caller = callerFromSettings();
  const first = stores.all.map(({ target }) => target);
  const closed = new AbortController();
  const pick = vscode.window.createQuickPick<HitItem>();
  const title = t`Search Sessions`;
  // The order is our ranking. The editor would otherwise sort by its own match on the label.
  Object.assign(pick, {
    title,
    value: initial,
    placeholder: t`Words from a prompt, reply, command, path or output`,
    matchOnDetail: true,
    sortByLabel: false,
  });

  let asked = 0;
  let shown = '';
  let unsearched: HitItem[] = [];
  const query = async (): Promise<void> => {
    const [text, mine] = [pick.value, ++asked];
    const hits = await client.call('search', caller, { first, text, limit: HITS }, { signal: closed.signal });
    if (mine !== asked || closed.signal.aborted) return;
    const nothing = text.trim() === '' || pick.busy ? [] : [{ label: t`No session has these words`, alwaysShow: true }];
    const sample = {
      label: `$(beaker) ${t`Try With Sample Data`}`,
      detail: t`This workspace has no agent history yet.`,
      alwaysShow: true,
      isSample: true,
    };
    const found = hits.length > 0 ? hits.map(itemOf) : [...nothing, ...(first.length === 0 ? [sample] : [])];
    const items = [...found, ...(text.trim() === '' ? [] : unsearched)];
    // Setting the same items again would reset the highlighted row.
    if (shown !== (shown = JSON.stringify(items))) pick.items = items;
  };
  const prepare = async (onlyFirst: boolean): Promise<void> => {
    let queriedAt = Date.now();
    const onProgress = (done: number, total: number): void => {
      if (total > 1) pick.title = t`${title}: indexing ${formatCount(done)} of ${formatCount(total)}`;
      if (Date.now() - queriedAt < PARTIAL_EVERY_MS) return;
      queriedAt = Date.now();
      attempt(query());
    };
    pick.busy = !onlyFirst;
    const { problems, saved } = await client.call(
      'prepareSearch',
      caller,
      { first, onlyFirst },
      { signal: closed.signal, onProgress },
    );
    for (const problem of problems) messages.log.warn(oneLine(problem));
    if (!onlyFirst)
      unsearched = problems.map((problem) => ({ label: `$(warning) ${withoutIcons(problem)}`, alwaysShow: true }));
    pick.busy = false;
    pick.title =
      problems.length + unsearched.length > 0
        ? withoutIcons(t`${title}: not searched in full`)
        : saved
          ? title
          : t`${title}: the index could not be saved`;
    await query();
  };
  const attempt = (work: Promise<void>): void => void work.catch((error: unknown) => messages.error(error));

  const following = stores.onDidChange(() => {
    if (!pick.busy) attempt(prepare(true));
  });
  const chosen = await client
    .keepAlive(
      () =>
        new Promise<HitItem | undefined>((resolve) => {
          pick.onDidChangeValue(() => attempt(query()));
          pick.onDidAccept(() => resolve(pick.selectedItems[0]));
          pick.onDidHide(() => resolve(undefined));
          pick.show();
          attempt(prepare(false));
        }),
    )
    .finally(() => {
      closed.abort();
      following.dispose();
    });
  const words = pick.value.split(/\s+/).filter(Boolean);
  pick.dispose();
  const { hit, isSample } = chosen ?? {};
  if (isSample) await trySample(services).then(() => searchSessions(services, words.join(' ')));
  if (hit)
    await transcripts.open(
      handleFor(client, hit.target),
      { id: hit.id, generation: hit.generation },
      { cursor: hit.cursor, words },
    );
}
