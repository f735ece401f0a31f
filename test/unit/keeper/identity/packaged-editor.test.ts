import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cli, idsOf } from '../../../support/cli';
import { readJson, writeFile } from '../../../support/scratch';
import { mountSmallDisk } from '../../../support/small-disk';
import { TestStore } from '../../../support/vtcode-store';

describe('the data folder of a snap or Flatpak editor', () => {
  const inHome = (name: string): string => path.join(process.env.HOME!, name);
  const own = (): string => inHome('.local/share/session-keeper');
  const former = (): string => path.join(process.env.XDG_DATA_HOME!, 'session-keeper');
  const archived = (store: TestStore): string[] => [...new Set(idsOf(cli(store, 'list', '--archived').sessions))];
  const pinned = (store: TestStore): string[] =>
    idsOf(cli(store, 'list').sessions.filter(({ pin }) => pin?.by === 'user'));

  /** Archives one session and pins another, with that data folder. */
  function fill(store: TestStore, folder: string) {
    const [gone, pin] = [store.add(), store.add()];
    // Release 0.2.0 took the editor's folder for any other.
    const { XDG_DATA_HOME } = process.env;
    Object.assign(process.env, { SESSION_KEEPER_HOME: folder, XDG_DATA_HOME: '' });
    cli(store, 'archive', gone);
    cli(store, 'pin', pin);
    cli(store, 'search', 'cart');
    cli(store, 'stores', '--scan', store.workspace);
    Object.assign(process.env, { SESSION_KEEPER_HOME: '', XDG_DATA_HOME });
    return { gone, pin };
  }

  beforeEach(() => {
    process.env.XDG_DATA_HOME = inHome('snap/code/170/.local/share');
    process.env.SESSION_KEEPER_HOME = '';
  });
  afterEach(() => delete process.env.HOST_XDG_DATA_HOME);

  it("is the user's own, also where they have moved that", () => {
    const store = new TestStore();
    cli(store, 'pin', store.add());
    assert.deepEqual([own(), inHome('snap')].filter(fs.existsSync), [own()]);
    process.env.XDG_DATA_HOME = inHome('.var/app/com.visualstudio.code/data');
    process.env.HOST_XDG_DATA_HOME = inHome('mine');
    const other = new TestStore();
    cli(other, 'pin', other.add());
    assert.deepEqual([inHome('mine/session-keeper'), inHome('.var')].filter(fs.existsSync), [
      inHome('mine/session-keeper'),
    ]);
  });

  for (const isMounted of [false, true]) {
    it(`is moved${isMounted ? ' from a mount of its own' : ''}, and outlives the editor`, function () {
      if (isMounted) fs.symlinkSync(mountSmallDisk(this, '8m'), inHome('snap'));
      const store = new TestStore();
      const { gone, pin } = fill(store, former());
      assert.deepEqual(pinned(store), [pin]);
      assert.equal(fs.readlinkSync(former()), own());
      assert.deepEqual(fs.readdirSync(process.env.XDG_DATA_HOME!), ['session-keeper']);
      assert.ok(!fs.existsSync(inHome('snap/code/170/.cache/session-keeper/indexes')));

      fs.rmSync(inHome('snap'), { recursive: true });
      process.env.XDG_DATA_HOME = '';
      assert.deepEqual([cli(store, 'verify').damaged, cli(store, 'restore', gone).restored], [[], [gone]]);
    });
  }

  it("is merged with the user's own, with the copies, pins and choices of both", () => {
    const [both, editorOnly] = [new TestStore(), new TestStore()];
    const [one, other] = [fill(both, former()), fill(editorOnly, former())];
    process.env.SESSION_KEEPER_HOME = own();
    cli(both, 'relink', '--afresh');
    const two = fill(both, own());
    assert.deepEqual(archived(both), [one.gone, one.pin, two.gone, two.pin].sort());
    assert.deepEqual([pinned(both), pinned(editorOnly)], [[one.pin, two.pin].sort(), [other.pin]]);
    assert.deepEqual(
      readJson(path.join(own(), 'machine.json')).folders.sort(),
      [both.workspace, editorOnly.workspace].sort(),
    );
    assert.deepEqual([cli(both, 'verify', '--all').exit, cli(both, 'prune').exit], [0, 0]);
    assert.deepEqual(cli(both, 'restore', one.gone, two.gone).restored.sort(), [one.gone, two.gone].sort());
  });

  it('is merged by any later command, if a kill came after it had been moved', () => {
    const store = new TestStore();
    const { gone, pin } = fill(store, former());
    fs.mkdirSync(own(), { recursive: true });
    fs.renameSync(former(), path.join(own(), 'from-editor'));
    process.env.XDG_DATA_HOME = '';
    assert.deepEqual(archived(store), [gone, pin].sort());
  });

  it('goes on serving, with a warning, if it cannot be moved', () => {
    const store = new TestStore();
    const { gone, pin } = fill(store, former());
    writeFile(own(), 'a file is in the way');
    assert.deepEqual(archived(store), [gone, pin].sort());
    assert.match(JSON.stringify(cli(store, 'status')), /would be deleted with the editor/);
  });
});
