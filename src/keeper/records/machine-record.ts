import * as path from 'node:path';
import * as z from 'zod';
import { RecordFile } from './record-file';

const machineSchema = z.looseObject({
  /** The answer for every store that has none of its own. */
  keepEverything: z.boolean().optional(),
  /** Where the user asked us to look for projects. */
  folders: z.array(z.string()).default([]),
  /** The stores that the user has stopped managing, which a search through those folders must not bring back. */
  unmanaged: z.array(z.string()).default([]),
});

export type MachineRecord = z.infer<typeof machineSchema>;

const files = new Map<string, RecordFile<object>>();

/** A file at the top of the data folder. One object for each, so that an unchanged file is parsed once. */
export function homeFile<T extends object>(
  dataFolder: string,
  name: string,
  schema: z.ZodType<T>,
  options?: { disposable: boolean },
): RecordFile<T> {
  const place = path.join(dataFolder, name);
  const file = files.get(place) ?? new RecordFile(place, schema, options);
  files.set(place, file);
  return file as RecordFile<T>;
}

/** What the user has chosen for the whole machine. See docs/formats.md. */
export const machineFile = (dataFolder: string): RecordFile<MachineRecord> =>
  homeFile(dataFolder, 'machine.json', machineSchema);

export const readMachine = (dataFolder: string): MachineRecord =>
  machineFile(dataFolder).read() ?? machineSchema.parse({});
