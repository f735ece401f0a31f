import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { removeScratchFolders } from '../support/scratch';
import {
  commandsOf,
  firstScripts,
  fixtureOf,
  flagsOf,
  FOLDERS,
  interfaceOf,
  originalsOf,
  PLACES,
  play,
  settingsOf,
} from './fixture';
import { packTypes } from './json-types';
import { cli, home, manifest, originals, start } from './recorder';
import { scriptsOn } from './scripts';
import { leaveWork, writeFirstStores } from './writing-0.1.0';
import { writeFurtherStores } from './writing-0.2.0';

// Records what a release stores and prints: tsx test/upgrade/record.ts <the release's dist folder>
// It needs Linux, GNU tar, and TMPDIR unset. For a new release, first add what is new in it to a writing-*.ts file and to scripts.ts.

const { version } = manifest;

/** A line for each entry of an object or list, down to `depth`. */
function inLines(value: unknown, depth: number, indent = ''): string {
  if (depth === 0 || typeof value !== 'object' || value === null) return JSON.stringify(value);
  const isList = Array.isArray(value);
  if (isList && value.every((each) => typeof each === 'string') && indent.length > 2) return JSON.stringify(value);
  const entries = Object.entries(value).flatMap(([key, inner]) => {
    const innerDepth = isList && !inner.steps ? 0 : depth - 1;
    const text = inLines(inner, innerDepth, `${indent}  `);
    return inner === undefined ? [] : `${indent}  ${isList ? '' : `${JSON.stringify(key)}: `}${text}`;
  });
  return `${isList ? '[' : '{'}\n${entries.join(',\n')}\n${indent}${isList ? ']' : '}'}`;
}

async function recordStores(): Promise<void> {
  await writeFirstStores();
  await writeFurtherStores();
  leaveWork();
  const stores = [...Object.values(FOLDERS), ...Object.values(PLACES)].map((place) => place.split('/')[0]);
  // Later than anything that the release dated by its own clock, and long enough before the tests' `--now`.
  const latest = start / 1000 + 20 * 60;
  execFileSync('tar', [
    ...['-cf', fixtureOf(version), '--use-compress-program=gzip -9n'],
    ...['--format=posix', '--pax-option=delete=atime,delete=ctime', '--sort=name'],
    ...['--owner=0', '--group=0', '--numeric-owner', `--mtime=@${latest}`, '--clamp-mtime'],
    // The timer's copy of the command line takes megabytes.
    `--exclude=data/command-line/${version}-*`,
    ...['-C', home, 'data', 'bin', 'crontab.txt'],
    ...new Set(stores.filter((name) => fs.existsSync(path.join(home, name)))),
  ]);
  fs.writeFileSync(originalsOf(version), `${JSON.stringify(originals, null, 2)}\n`);
}

async function recordInterface(): Promise<void> {
  const flags: Record<string, string[]> = {};
  const help = execFileSync(process.execPath, [cli, '--help'], { encoding: 'utf8' });
  for (const [, command] of help.matchAll(/^ {2}(?!help)([a-z][\w-]*)/gm)) flags[command] = await flagsOf(cli, command);

  // The first scripts stay on their own fixture, so that the tests run each of them once for all releases.
  const first = firstScripts().map(({ steps, ...script }) => ({ ...script, lines: steps.map(({ line }) => line) }));
  const scripts = [];
  for (const script of [...first, ...scriptsOn(version)]) {
    const steps = (await play(cli, script)).map((step) => ({ ...step, types: packTypes(step.types) }));
    scripts.push({ ...script, lines: undefined, steps });
  }
  // The tree's "Show more" row runs a command that the manifest does not declare.
  const undeclared = ['sessionKeeper.showMore'];
  const commands = [...commandsOf(manifest), ...undeclared];
  const recorded = { version, commands, undeclared, settings: settingsOf(manifest), flags, scripts };
  fs.writeFileSync(interfaceOf(version), `${inLines(recorded, 4)}\n`);
}

/** What was recorded stands for a release that people have, so it is never written again to make a test pass. */
async function record(): Promise<void> {
  if (!fs.existsSync(fixtureOf(version))) await recordStores();
  if (fs.existsSync(interfaceOf(version))) throw new Error(`Release ${version} is recorded already.`);
  await recordInterface();
}

void record().finally(removeScratchFolders);
