import { t } from '@vscode/l10n';
import { KeeperError, Refusal } from '../errors';
import type { Report } from '../job';
import { sentences } from '../text';
import { describeSetbacks } from './summaries';

const reasons = {
  live: () => t`It is in use.`,
  pinned: () => t`It is pinned. Unpin it first.`,
  unreadable: () => t`It cannot be read, so it is kept.`,
  'resume-only': () => t`It exists only as the agent's resume file, which only Forget removes.`,
  changed: () => t`It changed after the preview.`,
  needed: () => t`It has changed or is needed again.`,
  'depended-on': () => t`A session that stays depends on it, as a fork does on its parent.`,
  'only-copy': () =>
    t`Keep Everything is on, and the archive has no sound copy of it. Restore it to have it copied, or turn Keep Everything off to delete it.`,
  'not-a-session': () => t`Only sessions can be archived. Prune these rows instead.`,
  missing: () => t`It is not in the store.`,
  exists: () => t`The store already has an item of that name, and restoring never overwrites.`,
  'pinned-by-parent': () => t`It is pinned through its parent session. Unpin the parent instead.`,
  'not-abandoned': () => t`It is not abandoned.`,
};

export type RefusalCode = keyof typeof reasons;

/** The refusals that every kind of store shares. Their codes appear in the command line's JSON. */
export const refusal = (code: RefusalCode): Refusal => new Refusal(code, reasons[code]());

/** The agent's own deletion cannot skip a session whose copy failed, so none may follow. */
export function assertAllCopied(report: Report): void {
  if (!report.cancelled && [...report.failed, ...report.skipped].every(({ reason }) => reason === 'missing')) return;
  const message = sentences(t`Stopped, since not every session has a copy.`, describeSetbacks(report));
  throw new KeeperError('not-copied', message);
}
