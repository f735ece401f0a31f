import * as path from 'node:path';
import * as z from 'zod';
import { Catalog } from './catalog';
import { RecordFile } from './record-file';

const machineSchema = z.looseObject({
  /** The answer for every store that has none of its own. */
  keepEverything: z.boolean().optional(),
  /** Where the user asked us to look for projects. */
  folders: z.array(z.string()).default([]),
  /** The stores that the user has stopped managing, which a search through those folders must not bring back. */
  unmanaged: z.array(z.string()).default([]),
  /** The forgotten sessions whose prompts or remains may still be in their agent's home, and must stay out of our copies. */
  forgotten: z.array(z.string()).optional(),
  /** The keys of the problems that the user has accepted. */
  accepted: z.array(z.string()).optional(),
  /** The second place. `name` is this machine's folder in it, and outlasts turning it off. */
  mirror: z.object({ folder: z.string().optional(), name: z.string().regex(/^[\w-]+$/) }).optional(),
});

export type MachineRecord = z.infer<typeof machineSchema>;

const homes = new Map<string, { machine: RecordFile<MachineRecord>; catalog: Catalog }>();

/** One for each data folder, so that an unchanged file is parsed once. */
function homeAt(dataFolder: string) {
  const home = homes.get(dataFolder) ?? {
    machine: new RecordFile(path.join(dataFolder, 'machine.json'), machineSchema),
    catalog: new Catalog(dataFolder, dataFolder, ['sizes.json', 'searched.json']),
  };
  homes.set(dataFolder, home);
  return home;
}

/** What the user has chosen for the whole machine. See docs/formats.md. */
export const machineFile = (dataFolder: string): RecordFile<MachineRecord> => homeAt(dataFolder).machine;

/** What we have learnt about the whole machine. It holds no stored text, so it is saved without a lock. */
export function machineCatalog(dataFolder: string): Catalog {
  const { catalog } = homeAt(dataFolder);
  catalog.catchUp();
  return catalog;
}

export const readMachine = (dataFolder: string): MachineRecord =>
  machineFile(dataFolder).read() ?? machineSchema.parse({});
