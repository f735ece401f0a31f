import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { filesIn } from './archive';
import { ClaudeHome, turn } from './claude-code-store';
import { cli, runCli } from './cli';
import { CodexHome } from './codex-store';
import { folderWithCrontab } from './cron';
import { addFile } from './machine';
import { readJson, scratchFolder, writeFile } from './scratch';
import { fillDisk, mountSmallDisk } from './small-disk';
import { TestStore } from './vtcode-store';

/** A machine with Claude Code's home, two VT Code projects, and a `crontab` that keeps its entries in a file. */
export class TestMachine {
  readonly home = process.env.HOME!;
  readonly data = process.env.SESSION_KEEPER_HOME!;
  readonly code = path.join(this.home, 'code');
  readonly claude = new ClaudeHome(this.home);
  readonly shop = new TestStore(path.join(this.code, 'shop'));
  readonly blog = new TestStore(path.join(this.code, 'blog'));
  readonly crontab = writeFile(path.join(this.home, 'crontab'), '');

  constructor() {
    const script = `#!/bin/sh\n[ "$1" = -l ] && exec cat '${this.crontab}'\ncat "\${1:--}" > '${this.crontab}'\n`;
    process.env.PATH = `${folderWithCrontab(script)}:${process.env.PATH}`;
    this.claude.add(turn('Fix the cart'), { daysOld: 27 });
    this.shop.add();
    this.blog.add();
  }

  /** Runs the command line in a folder that holds no store. */
  run = (...args: string[]) => cli({ workspace: this.code }, ...args);

  /** Runs it without `--dir`, and gives its text. */
  text = (...args: string[]) => runCli(args);

  /** The timer's command, run by hand. */
  sweep = () => this.run('sweep', '--all', '--apply', '--if-due');

  recordsOf({ root }: { root: string }): string {
    const all = fs.readdirSync(path.join(this.data, 'stores')).map((name) => path.join(this.data, 'stores', name));
    return all.find((folder) => readJson(path.join(folder, 'store.json')).store.root === root)!;
  }

  /** Moves a file or a folder away, and gives the way to bring it back. */
  takeAway(place: string): () => void {
    const aside = path.join(scratchFolder(), 'aside');
    fs.renameSync(place, aside);
    return () => {
      fs.rmSync(place, { recursive: true, force: true });
      fs.renameSync(aside, place);
    };
  }
}

export interface Breakage {
  name: string;
  code: string;
  /** What the status bar says. */
  label: string;
  /** A scheduled run is itself the remedy. */
  isMendedByTimer?: true;
  /** Returns the way to mend it. */
  cause(machine: TestMachine, test: Mocha.Context): () => unknown;
}

/** As a scheduler does. Gives the exit code. */
export const runLine = (line: string) => spawnSync('/bin/sh', ['-c', line]).status;

function damage(machine: TestMachine, file: string): () => void {
  const putBack = machine.takeAway(file);
  writeFile(file, '{"version": 1, "pins": [');
  return putBack;
}

/** A copy whose session has left the store, so that no pass can make it again. */
function onlyCopyIn(machine: TestMachine): string {
  const { blog } = machine;
  const id = blog.add();
  machine.sweep();
  fs.rmSync(blog.file(id), { recursive: true });
  return filesIn(path.join(machine.recordsOf(blog), 'archive/copies')).find((file) => file.includes(id))!;
}

/** Each of them begins on a machine that is set up and safe, and leaves it so once it is mended. */
export const BREAKAGES: Breakage[] = [
  {
    name: 'an agent is installed later',
    code: 'home-not-kept',
    label: 'Codex is not kept',
    cause(machine) {
      new CodexHome(machine.home).add(1);
      return () => machine.run('setup', '--yes');
    },
  },
  {
    name: 'another project has opted out, and has new work',
    code: 'not-kept',
    label: '1 session not kept',
    cause({ blog }) {
      cli(blog, 'keep-everything', 'off');
      blog.add();
      return () => cli(blog, 'keep-everything', 'on');
    },
  },
  {
    name: 'work without a copy is days from deletion',
    code: 'at-risk',
    label: '1 session at risk',
    cause({ claude }) {
      const home = { workspace: claude.root };
      cli(home, 'keep-everything', 'off');
      claude.add(turn('Write the post'), { daysOld: 28, project: '/work/blog' });
      return () => cli(home, 'keep-everything', 'on');
    },
  },
  {
    name: 'no pass has copied work of yesterday',
    code: 'overdue',
    label: 'Copies are overdue',
    isMendedByTimer: true,
    cause({ claude, sweep }) {
      claude.add(turn('Tidy up'), { daysOld: 1 });
      return sweep;
    },
  },
  {
    name: "no pass has copied a project's memory",
    code: 'overdue',
    label: 'Copies are overdue',
    isMendedByTimer: true,
    cause({ claude, sweep }) {
      claude.file(`${claude.folderOf()}/memory/MEMORY.md`, 'Use tabs.', 3);
      return sweep;
    },
  },
  {
    name: "a project's sessions lie behind a link",
    code: 'passed-over',
    label: 'Some history was passed over',
    cause({ claude }) {
      const [elsewhere, link] = [new ClaudeHome(), path.join(claude.root, 'projects/-work-large')];
      fs.symlinkSync(path.dirname(elsewhere.logOf(elsewhere.add())), link);
      return () => fs.rmSync(link);
    },
  },
  {
    name: 'the folder of projects is gone',
    code: 'not-searched',
    label: 'Some projects cannot be found',
    cause(machine) {
      const folder = scratchFolder();
      machine.run('stores', '--scan', folder);
      fs.rmdirSync(folder);
      return () => machine.run('stores', '--drop', folder);
    },
  },
  {
    name: "an agent's home is gone",
    code: 'unavailable',
    label: 'Keeping has stopped',
    cause: (machine) => machine.takeAway(machine.claude.root),
  },
  {
    name: 'a record of pins is damaged',
    code: 'damaged-record',
    label: 'A record is damaged',
    cause(machine) {
      cli(machine.blog, 'pin', machine.blog.ids()[0]);
      return damage(machine, path.join(machine.recordsOf(machine.blog), 'pins.json'));
    },
  },
  {
    name: 'a record of pins is missing',
    code: 'missing-records',
    label: 'Records are missing',
    cause(machine) {
      cli(machine.blog, 'pin', machine.blog.ids()[0]);
      return machine.takeAway(path.join(machine.recordsOf(machine.blog), 'pins.json'));
    },
  },
  {
    name: "the machine's record is damaged",
    code: 'damaged-record',
    label: 'A record is damaged',
    cause: (machine) => damage(machine, path.join(machine.data, 'machine.json')),
  },
  {
    name: 'a copy has failed',
    code: 'copy-failed',
    label: 'Copying failed',
    cause(machine) {
      const { blog } = machine;
      const parts = path.join(machine.recordsOf(blog), 'archive/parts');
      // A file in the folder's place refuses even root.
      fs.rmSync(parts, { recursive: true, force: true });
      writeFile(parts, '');
      addFile(blog, `sessions/${blog.add()}/derived/large.bin`, 3_000_000);
      machine.sweep();
      return () => {
        fs.rmSync(parts);
        machine.sweep();
      };
    },
  },
  {
    name: 'a copy is missing',
    code: 'damaged-copy',
    label: '1 copy damaged',
    cause: (machine) => machine.takeAway(onlyCopyIn(machine)),
  },
  {
    name: 'a copy is cut short where it lies',
    code: 'damaged-copy',
    label: '1 copy damaged',
    cause(machine) {
      const file = onlyCopyIn(machine);
      const bytes = fs.readFileSync(file);
      assert.equal(machine.run('check').safe, true);
      fs.truncateSync(file, 20);
      return () => {
        fs.writeFileSync(file, bytes);
        machine.run('verify', '--all');
      };
    },
  },
  {
    name: 'the data folder is gone',
    code: 'no-data-folder',
    label: 'Data folder is missing',
    cause(machine) {
      const putBack = machine.takeAway(machine.data);
      return () => {
        assert.equal(fs.existsSync(machine.data), false);
        putBack();
      };
    },
  },
  {
    name: 'the timer is off',
    code: 'timer-off',
    label: 'Timer is off',
    cause({ run }) {
      run('timer', 'off');
      return () => run('timer', 'on');
    },
  },
  {
    name: "the timer's entry was removed",
    code: 'timer-broken',
    label: 'Timer is not working',
    cause({ crontab, run }) {
      writeFile(crontab, '');
      return () => run('timer', 'on');
    },
  },
  {
    name: 'the timer is late',
    code: 'timer-broken',
    label: 'Timer is not working',
    cause({ data, crontab }) {
      const earlier = ({ at, awakeMs }) => ({ at: at - 7_200_000, awakeMs: awakeMs - 7_200_000 });
      const record = path.join(data, 'timer/timer.json');
      writeFile(record, JSON.stringify({ version: 1, turnedOn: earlier(readJson(record).turnedOn) }));
      fs.rmSync(path.join(data, 'timer/last-run.json'), { force: true });
      return () => runLine(fs.readFileSync(crontab, 'utf8').replace(/^(\S+ ){5}/, ''));
    },
  },
  {
    name: "another project's disk is low",
    code: 'low-disk',
    label: 'Low disk',
    cause({ sweep }, test) {
      const disk = mountSmallDisk(test, '8m');
      const store = new TestStore(path.join(disk, 'wiki'));
      store.add();
      cli(store, 'list');
      sweep();
      fillDisk(disk);
      return () => fs.rmSync(path.join(disk, 'filler'));
    },
  },
];
