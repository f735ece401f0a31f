import { t } from '@vscode/l10n';
import { Refusal } from '../errors';

const sentences = {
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

export type RefusalCode = keyof typeof sentences;

/** The refusals that every kind of store shares. Their codes appear in the command line's JSON. */
export const refusal = (code: RefusalCode): Refusal => new Refusal(code, sentences[code]());
