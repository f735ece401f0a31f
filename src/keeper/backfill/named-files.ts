import * as path from 'node:path';
import { pathToFileURL } from 'node:url';
import { transcriptsAt, type NamedTranscript } from '../../stores/openclaw/named-files';
import type { StoreRef } from '../../stores/store';
import { realPathOf, statOf } from '../../system/files';
import { isWithin } from '../../system/probes';
import { locate } from '../identity/locate';
import { BackfillFiles } from '../records/backfill-files';
import type { Context, HomeContext } from '../records/context';
import { sessionSources, Sifting, type Source } from './sources';

export interface Vouching {
  /** OpenClaw transcripts, archives, databases, or folders of them. */
  files?: string[];
  /** The user trusts the files' marks of who wrote each message. */
  vouched?: boolean;
  /** The user says that every unmarked message is theirs: in the files, or else in the store. */
  allMine?: boolean;
}

/** It has no folder and no session. It only gives the backfill of files a place where no real store is at hand. */
export function storeForFiles({ dataFolder }: HomeContext): { store: StoreRef; hasBackfill: boolean } {
  const store = { kind: 'openclaw', root: path.join(dataFolder, 'files'), name: 'OpenClaw files', recordsId: 'files' };
  return { store, hasBackfill: statOf(new BackfillFiles(locate(dataFolder, store).records).folder) !== undefined };
}

/** The store's sessions, and the transcripts in the named files. */
export async function sourcesFor(context: Context, vouching: Vouching): Promise<Source[]> {
  const { store, job } = context;
  const { files = [], allMine = false } = vouching;
  const places = [...new Set(files.map((file) => realPathOf(path.resolve(file))))];
  const { transcripts, failures } = await transcriptsAt(places, job);
  const idInStore = ({ file, idsInStore }: NamedTranscript): string | undefined =>
    isWithin(file, store.ref.root) ? idsInStore.find((id) => store.has({ id, kind: 'session' })) : undefined;
  const named = new Set(transcripts.map(idInStore));
  return [
    ...(await sessionSources(context, (id) => allMine && (files.length === 0 || named.has(id)))),
    ...transcripts.filter((each) => idInStore(each) === undefined).map((each) => sourceOf(each, vouching)),
    ...Array.from(failures, ([place, error]): Source => {
      const id = pathToFileURL(place).href;
      return { id, key: id, stamp: () => null, distrust: () => null, read: () => Promise.reject(error as Error) };
    }),
  ];
}

function sourceOf(transcript: NamedTranscript, { vouched = false, allMine = false }: Vouching): Source {
  const url = pathToFileURL(transcript.file);
  if (transcript.isInDatabase) url.searchParams.set('session', transcript.id);
  return {
    id: url.href,
    key: url.href,
    stamp: () => [transcript.stamp, vouched, allMine].join(),
    distrust: () => transcript.distrust(),
    // A file that nobody vouches for is read all the same, to tell the user what kind of file it is.
    async read(take) {
      const sifting = new Sifting(allMine);
      let isWithheld = false;
      for await (const passage of transcript.read())
        for (const utterance of sifting.from(passage))
          if (vouched || allMine) take({ ...utterance, at: passage.startedAt });
          else isWithheld = true;
      const { doubt, badLines } = sifting;
      return { doubt: isWithheld ? 'unvouched' : doubt, badLines, fallbackTime: transcript.changedAt };
    },
  };
}
