import { maskSecrets } from '../../core/backfill/secrets';
import { indexById } from '../../core/items';
import type { Job } from '../../core/job';
import type { Learn, Learnt, Recall, Topic } from '../../stores/learning';
import { Catalog } from './catalog';

const holdsSecret = (facts: object): boolean =>
  'title' in facts && typeof facts.title === 'string' && maskSecrets(facts.title) !== facts.title;

const tableOf = <Facts extends Learnt>(catalog: Catalog, topic: Topic<never, Facts>) =>
  catalog.table<Facts>({
    name: `store's ${topic.name}`,
    schema: topic.schema,
    toSave: (facts) => ((topic.isLasting?.(facts) ?? true) && !holdsSecret(facts) ? facts : undefined),
  });

export const recaller =
  (catalog: Catalog): Recall =>
  (topic, id) =>
    tableOf(catalog, topic).get(id);

/** Answers a store from its catalog. With `firstHand`, what another process has learnt does not count. */
export const learner =
  (catalog: Catalog, job: Job, { firstHand }: { firstHand: boolean }): Learn =>
  async <Thing extends { id: string }, Facts extends Learnt>(topic: Topic<Thing, Facts>, things: readonly Thing[]) => {
    const table = tableOf(catalog, topic);
    const learnt: Facts[] = [];
    for (const thing of things) {
      await job.pause();
      const known = table.get(thing.id);
      const counts = known !== undefined && (!firstHand || table.firstHand.has(thing.id));
      if (counts && known.fingerprint === topic.fingerprintOf(thing, known)) {
        learnt.push(known);
        continue;
      }
      const facts = await topic.describe(thing, job, known);
      table.set(thing.id, facts);
      learnt.push(facts);
    }
    const listed = indexById(things);
    table.keepOnly((id) => listed.has(id));
    return learnt;
  };
