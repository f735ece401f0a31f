import { errorCode, KeeperError } from '../../core/errors';
import type { Job } from '../../core/job';
import { oneLine, printable } from '../../core/text';
import { formatLocalTime } from '../../core/times';
import type { Entry } from '../../core/transcript/model';
import { headerPlain, passagePlain } from '../../core/transcript/plain';
import { readCopies } from '../../keeper/archive/catalog';
import { openContext, openHome, type Context, type Target } from '../../keeper/context';
import { resolveIds } from '../../keeper/ids/resolve';
import { knownTargets } from '../../keeper/records/known-stores';
import { presenceIn } from '../../keeper/records/seen';
import * as searching from '../../keeper/search';
import {
  MARKDOWN,
  openTranscript,
  outlineOf,
  rawLine,
  render,
  type TranscriptRef,
} from '../../keeper/views/transcripts';
import { nearestOf, storesFor } from '../find-store';
import { callerFor, type Flags } from '../flags';
import type { Outcome, Stream } from '../output';
import { timeOrNull } from './list';

const DEFAULT_HITS = 20;

const targetsHere = async (flags: Flags, job: Job): Promise<Target[]> =>
  (await storesFor(flags, job)).map((store) => ({ ...callerFor(flags), store, limits: {}, trusted: true }));

export async function search(job: Job, flags: Flags, words: string[]): Promise<Outcome> {
  const home = openHome(callerFor(flags), job);
  const first = await targetsHere(flags, job);
  const { problems, saved } = await searching.prepareSearch(home, { first });
  const found = await searching.search(home, { first, text: words.join(' '), limit: flags.limit ?? DEFAULT_HITS });
  const hits = found.map(({ id, turn, snippet, archived, generation, title, updatedAt, target: { store } }) => ({
    ...{ id, turn, snippet, archived, generation, title },
    ...{ updatedAt: timeOrNull(updatedAt), project: store.name, root: store.root },
  }));
  const lines = (): string[] => [
    ...found.flatMap(({ id, turn, snippet, archived, title, updatedAt, target }) => {
      const facts = [
        target.store.name,
        updatedAt !== null && formatLocalTime(updatedAt).slice(0, 10),
        `turn ${turn}`,
        archived && 'archived',
      ];
      return [oneLine(`${title} (${facts.filter(Boolean).join(', ')})`), `  ${snippet}`, `  ${oneLine(id)}`, ''];
    }),
    ...problems.map((problem) => `Not searched in full: ${oneLine(problem)}`),
    hits.length === 1 ? '1 hit.' : `${hits.length} hits.`,
  ];
  return { json: { hits, problems, indexSaved: saved }, lines };
}

/** A search finds sessions of other projects too, so `show` looks there after `--dir`. */
async function findTranscript(job: Job, flags: Flags, typed: string): Promise<[Context, TranscriptRef]> {
  const targets = await targetsHere(flags, job);
  const nearest = nearestOf(
    targets.map(({ store }) => store),
    flags,
  );
  const contexts = [...targets, ...knownTargets(openHome(callerFor(flags), job))].flatMap((target) => {
    try {
      return openContext(target, job);
    } catch {
      // A kind of store that only a newer release knows.
      return [];
    }
  });
  const here = contexts.filter(({ target }) => nearest.includes(target.store));
  const elsewhere = contexts.filter((context) => context.store.transcripts && !here.includes(context));
  const [id = ''] = await resolveIds(here, [typed], ['store', 'archive'], elsewhere);
  const ref = { id, generation: flags.generation };
  for (const context of [...here, ...elsewhere]) {
    try {
      // A store of folders would take an empty id, or a path, for one of its folders.
      if (!presenceIn(context.store)(id) && !readCopies(context.records, id)) continue;
      await openTranscript(context, ref);
      return [context, ref];
    } catch (error) {
      if (!['missing', 'unsupported', 'unavailable'].includes(errorCode(error))) throw error;
    }
  }
  throw new KeeperError('missing', `No known store or archive has "${id}".`);
}

export async function show(job: Job, flags: Flags, [typed = '']: string[]): Promise<Outcome | Stream> {
  const [context, ref] = await findTranscript(job, flags, typed);
  if (flags.raw !== undefined) {
    const raw = await rawLine(context, { ...ref, at: flags.raw });
    return { json: { id: ref.id, raw }, lines: () => [printable(raw)] };
  }
  if (flags.json) return { stream: transcriptJson(context, ref) };
  return { stream: render(context, ref, flags.markdown ? MARKDOWN : { header: headerPlain, passage: passagePlain }) };
}

/** One object, written as it is read. A long turn comes in several passages, which are joined here. */
async function* transcriptJson(context: Context, ref: TranscriptRef): AsyncGenerator<string> {
  const transcript = await openTranscript(context, ref);
  const { totals, startedAt, updatedAt, ...header } = (await outlineOf(context, transcript)).header;
  const { turns: turnCount, ...sums } = totals ?? {};
  const opening = {
    ...header,
    startedAt: timeOrNull(startedAt),
    updatedAt: timeOrNull(updatedAt),
    turnCount,
    ...sums,
    turns: [],
  };
  yield JSON.stringify(opening).slice(0, -2);

  let open: { turn: number; entries: number } | undefined;
  for await (const { turn, opensTurn, startedAt: turnStart, entries } of transcript.read()) {
    if (!opensTurn && entries.length === 0) continue;
    if (open?.turn !== turn) {
      yield (open ? ']},' : '') + JSON.stringify({ turn, startedAt: timeOrNull(turnStart), entries: [] }).slice(0, -2);
      open = { turn, entries: 0 };
    }
    const current = open;
    yield entries.map((entry: Entry) => (current.entries++ > 0 ? ',' : '') + JSON.stringify(entry)).join('');
  }
  yield `${open ? ']}' : ''}]}\n`;
}
