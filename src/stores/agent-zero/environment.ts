import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { parse } from 'dotenv';
import * as z from 'zod';
import { KeeperError } from '../../core/errors';
import { parseJson } from '../../system/files';
import { readSettingsText } from '../../system/settings-files';

const objectSchema = z.record(z.string(), z.unknown());

/** `undefined` if there is no such file. */
export function readJsonObject(file: string): Record<string, unknown> | undefined {
  const text = readSettingsText(file);
  if (text === undefined) return undefined;
  const object = objectSchema.safeParse(parseJson(text)).data;
  if (!object) throw new KeeperError('invalid-config', t`${file} is not a JSON object.`);
  return object;
}

/** The `A0_SET_` default for a setting. The file holds API keys too, so nothing else of it leaves this function. */
export function presetOf(usr: string, name: string): string | undefined {
  const variables = new Map(Object.entries(parse(readSettingsText(path.join(usr, '.env')) ?? '')));
  return variables.get(`A0_SET_${name}`) ?? variables.get(`A0_SET_${name.toUpperCase()}`);
}
