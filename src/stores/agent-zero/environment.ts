import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { parse as parseLeniently, type ParseError } from 'jsonc-parser';
import { KeeperError } from '../../core/errors';
import { readEnvFile } from '../../system/env-file';
import { parseJson } from '../../system/files';
import { isTooDeep, nestedTooDeeply } from '../../system/nesting';
import { readSettingsText } from '../../system/settings-files';
import { anyFields } from '../fields';

/** `undefined` if there is no such file. */
export function readJsonObject(file: string): Record<string, unknown> | undefined {
  const text = readSettingsText(file);
  if (text === undefined) return undefined;
  const object = anyFields.safeParse(parseJson(text)).data;
  if (!object) {
    if (isTooDeep(text)) throw nestedTooDeeply(file);
    const errors: ParseError[] = [];
    parseLeniently(text, errors, { disallowComments: true });
    const line = text.slice(0, errors[0]?.offset ?? 0).split('\n').length;
    throw new KeeperError('invalid-config', t`${file} is not a JSON object (see line ${line}).`);
  }
  return object;
}

/** The `A0_SET_` default for a setting. The file holds API keys too, so nothing else of it leaves this function. */
export function presetOf(usr: string, name: string): string | undefined {
  const variables = readEnvFile(path.join(usr, '.env'));
  const preset = variables.get(`A0_SET_${name}`) ?? variables.get(`A0_SET_${name.toUpperCase()}`);
  if (preset?.includes('${'))
    throw new KeeperError(
      'invalid-config',
      t`A0_SET_${name} in ${path.join(usr, '.env')} depends on a variable of the container.`,
    );
  return preset;
}
