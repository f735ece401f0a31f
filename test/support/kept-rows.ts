import assert from 'node:assert/strict';
import { cli } from './cli';
import { contextOf } from './keeper';

type AnyStore = Parameters<typeof contextOf>[0];

/** What a copy of this session would hold now. */
export function exportOf(store: AnyStore, id: string): Buffer {
  const [member] = contextOf(store).store.archiving!.membersOf(id);
  assert.ok('content' in member);
  return member.content;
}

/** All that `show` says of a session, but for where it lies. */
export function transcriptOf(store: { workspace: string }, id: string, ...flags: string[]) {
  const { exit, archived, readOnlyCopy, ...transcript } = cli(store, 'show', id, ...flags);
  assert.equal(exit, 0, JSON.stringify(transcript));
  return { transcript, archived, readOnlyCopy };
}

/** The ids in the archive, once for each copy. */
export const copiesIn = (store: { workspace: string }): string[] =>
  cli(store, 'list', '--archived')
    .sessions.map(({ id }: { id: string }) => id)
    .sort();

/** How backfill judges each session, by id. */
export const judgementsIn = (store: { workspace: string }, ...flags: string[]) =>
  Object.fromEntries(
    cli(store, 'backfill', ...flags).sources.map(({ id, outcome, why }: Record<string, string>) => [
      id,
      [outcome, why],
    ]),
  );
